// page_scenarios.mjs PAGE SCENARIO: uses an exported page in Chromium as a person would. html_test.cpp says which
// recording each scenario is for.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import setup from "../../scripts/perfetto/setup.js";

const [file, scenario] = process.argv.slice(2);
const browser = await setup.playwright().chromium.launch({ executablePath: setup.chromium() });
const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true });
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.stack));
page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
page.on("request", (request) => request.url().startsWith("file:") || complaints.push(request.url()));

const textOf = (selector) => page.locator(selector).first().textContent();
const textsOf = (selector) => page.locator(selector).allTextContents();
const count = (selector) => page.locator(selector).count();
const click = (selector, hasText) => page.locator(selector, { hasText }).first().click();
const boxOf = (selector) => page.locator(selector).first().boundingBox();
const nextFrame = () =>
  page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
const scrolled = () => page.evaluate(() => scrollY);
const zoom = () => page.$eval(".scene", (scene) => scene.getCTM().a);

async function column(table, title) {
  const titles = await textsOf(`[data-table="${table}"] > .scroll > table > thead th`);
  assert.ok(titles.includes(title), `${title} is not among ${titles}`);
  return textsOf(
    `[data-table="${table}"] > .scroll > table > tbody > tr:not(.below) > td:nth-child(${titles.indexOf(title) + 1})`,
  );
}

// In the window, and not under the bar at its top or the panel at its bottom.
async function assertSeen(selector) {
  await nextFrame();
  const isSeen = await page
    .locator(selector)
    .first()
    .evaluate((element) => {
      const { left, top, width, height } = element.getBoundingClientRect();
      const found = document.elementFromPoint(left + Math.min(width / 2, 10), top + Math.min(height / 2, 10));
      return element.contains(found);
    });
  assert.ok(isSeen, `${selector} cannot be seen`);
}

async function assertDrawingFits() {
  const [scene, frame] = [await boxOf(".scene"), await boxOf("#drawing")];
  assert.ok(scene.x >= frame.x && scene.x + scene.width <= frame.x + frame.width, "it is cut off at a side");
  assert.ok(
    scene.y >= frame.y && scene.y + scene.height <= frame.y + frame.height,
    "it is cut off at an end",
  );
  const overlaps = await page.$$eval(".scene text:not(.flag)", (texts) => {
    const boxes = texts.map((text) => text.getBoundingClientRect());
    const meet = (a, b) =>
      a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
    return texts
      .filter((_, at) => boxes.slice(0, at).some((other) => meet(boxes[at], other)))
      .map((text) => text.textContent);
  });
  assert.deepEqual(overlaps, []);
}

async function goBack() {
  await page.goBack();
  await nextFrame();
}

const SCENARIOS = {
  // For the benchmark: until the first frame, which holds the graph too.
  async timeToOpen(start) {
    await page.waitForSelector(".part");
    await nextFrame();
    console.log((performance.now() - start) / 1000);
  },

  async findingLeadsToItsNode() {
    assert.deepEqual(
      await page.locator("section:not([hidden])").evaluateAll((all) => all.map(({ id }) => id)),
      ["findings", "advice", "coverage", "time", "replays", "graph"],
    );
    await assertSeen("#findings .card");
    assert.match(await textOf("#findings .source"), /stale_input.py:49.*batch = torch.randn/);
    await click("#findings a", "node 7 of graph 1");
    await assertSeen(".part.selected.at-fault");
    assert.match(await textOf(".part.selected"), /node 1:7/);
    assert.match(
      await textOf("#details"),
      /stale-pointer.*stale_input.py:49.*Created at.*stale_input.py:20.*x = x \+ self.attention/,
    );
    await click("#details a", /^layers.0$/);
    await assertSeen("#time tr.selected a");
    assert.match(await textOf("#time .below"), /13 nodes/);
    await click("#findings a", "stale_input.py:41");
    await assertSeen("#search h2");
    assert.match(await textOf("#search .source"), /stale_input.py:41/);
  },

  async runningNodeAndReplayAreLinked() {
    await click("#findings a", "replay 19 of graph 1");
    assert.match(await textOf("#replays [role=status]"), /^Replay 19 /);
    await click("#findings h3 a", "node 20 of graph 1");
    await assertSeen(".part.selected.at-fault");
    assert.match(await textOf("#details h3"), /_assert_async_cuda_kernel/);
  },

  async everyNodeInFindingsIsLinked() {
    const named = (await textOf("#findings")).match(/node \d+ of graph \d+/g);
    assert.deepEqual(
      (await textsOf("#findings a")).filter((text) => text.startsWith("node ")),
      named,
    );
    assert.deepEqual(
      await page.$$eval("#findings h3, #findings li", (all) =>
        all
          .flatMap((line) => [...line.childNodes])
          .filter((part) => part.nodeName === "#text" && /graph \d/i.test(part.data))
          .map((part) => part.data),
      ),
      [],
    );
    await click("#findings a", named[0]);
    await assertSeen(".part.selected.at-fault");
  },

  async addressHoldsTheView() {
    assert.match(await textOf("#findings"), /No findings in 28 graphs.*Not checked.*inside kernels/);
    assert.match(
      await textOf("#advice"),
      /eager-fallback.*server.py:216.*Change: add 48.*Predicted gain: about/,
    );
    const shown = async () => [
      await page.locator("select").evaluateAll((all) => all.map((one) => one.selectedIndex)),
      await textsOf("#details h3"),
      await textsOf(".part.selected title"),
      await textOf(".tabs [aria-current]"),
    ];
    const atFirst = await shown();
    await click(".tabs a", "Kernel");
    await page.selectOption("#graph select", { index: 5 });
    await page.locator(".part.node").nth(3).click();
    const chosen = await shown();
    assert.deepEqual([chosen[0], chosen[2].length, chosen[3]], [[5, 5], 1, "Kernel"]);
    await page.reload();
    assert.deepEqual(await shown(), chosen);
    const address = page.url();
    for (let step = 0; step < 3; ++step) await goBack();
    assert.deepEqual(await shown(), atFirst);
    for (let step = 0; step < 3; ++step) await page.goForward();
    await nextFrame();
    assert.deepEqual(await shown(), chosen);
    await page.goto("about:blank");
    await page.goto(address);
    assert.deepEqual(await shown(), chosen);
    await assertSeen(".part.selected");
    await page.goto(
      `${address.split("#")[0]}#at=nowhere&graph=9.9&node=x&by=constructor&open=%00&replay=-1&sort.module=1`,
    );
    await nextFrame();
    assert.deepEqual(await shown(), atFirst);
  },

  async searchCoversAllGraphsStacksAndLayers() {
    await click("nav a", "Time");
    const top = await scrolled();
    const { x, y } = await boxOf("#query");
    await page.mouse.click(x + 5, y + 5); // page.click() would scroll first
    await page.keyboard.type("graph 55");
    assert.match(await textOf("#search"), /1 graph/);
    await goBack();
    assert.deepEqual([await scrolled(), await page.isVisible("#search")], [top, false]);
    await page.fill("#query", "LM_HEAD");
    assert.match(await textOf("#search"), /1 layer.*lm_head/);
    assert.equal(new Set(await column("found", "graph")).size, 4);
    const before = await textOf("#graph option:checked");
    await click('[data-table="found"] td a');
    await assertSeen(".part.selected.match");
    assert.notEqual(await textOf("#graph option:checked"), before);
    await page.fill("#query", "server.py:48");
    assert.match(await textOf("#search"), /1 source line/);
    await page.keyboard.press("Escape");
    await click("#details summary", "Call stack");
    const outermost = (await textsOf("#details .stack a")).findLast((frame) => frame.includes(".py:"));
    await page.fill("#query", outermost);
    assert.match(await textOf("#search"), /244 nodes/);
    await page.fill("#query", "(no such[");
    assert.match(await textOf("#search"), /Nothing matches/);
  },

  async blocksAndRepeatsOpenAndClose() {
    assert.deepEqual([await count(".part.node"), await count(".part.critical")], [24, 24]);
    assert.match(await textOf(".title.block"), /x16/);
    await click(".title.block");
    assert.deepEqual(
      [await count(".part.node"), await count(".part.repeat"), await count(".edge")],
      [0, 16, 15],
    );
    await click(".part.repeat", "repeat 16 of 16");
    await click(".part.node", "rsqrt");
    assert.match(await textOf("#details"), /torch.rsqrt.*layer 15/);
    await assertDrawingFits();
    await click(".title.repeat");
    assert.match(await textOf(".part.selected"), /repeat 16 of 16/);
    await click(".title.block");
    assert.deepEqual([await count(".part.node"), await count(".part.repeat")], [24, 0]);
    await click('[data-table="repeats"] td a');
    assert.match(await textOf(".title.repeat"), /repeat 1 of 16/);
    await assertSeen(".part.selected");
  },

  async structsAreFoldedAndPointersNamed() {
    await click(".part.node", "vectorized_layer_norm_kernel");
    assert.match(
      await textOf(".arguments"),
      /^int1024float1e-05.*BFloat16 const\*0x[0-9a-f]+→ .*allocation \d+ \(\d+ MiB\)/,
    );
    assert.match(await textOf(".arguments"), /a tensor of 2 KiB, allocated at stale_input.py:\d+/);
    await click(".part.node", "nvjet");
    assert.ok((await page.innerText(".arguments")).length < 400);
    await click(".arguments summary", "a struct of");
    assert.match(await page.innerText(".arguments"), /at byte \d+: 0x/);
    await page.$eval("#details", (panel) => panel.scrollTo(0, 300));
    assert.equal(await page.$eval("#details", (panel) => panel.scrollTop), 300);
    await page.locator(".part.node").nth(3).click();
    assert.equal(await page.$eval("#details", (panel) => panel.scrollTop), 0);
  },

  async plotNamesTheSlowestReplay() {
    assert.match(await textOf(".plot"), /slowest: replay 71/);
    await page.locator(".plot").scrollIntoViewIfNeeded();
    const dots = await page.$$eval(".dot:not(.sampled)", (all) =>
      all.map((dot) => dot.getBoundingClientRect().toJSON()),
    );
    const highest = dots.reduce((a, b) => (b.y < a.y ? b : a));
    await page.mouse.move(highest.x + 4, highest.y + 6);
    const expected =
      /^Replay 71 took 3 ms, 3.00x the median. It began 0.07\d s into the run, in step 70, which took 3/;
    assert.match(await page.innerText(".tip"), expected);
    await page.mouse.click(highest.x + 4, highest.y + 6);
    assert.match(await textOf("#replays [role=status]"), expected);
    await page.keyboard.press("ArrowRight");
    assert.match(await textOf("#replays [role=status]"), /^Replay 72 took 1 ms/);
    await click("#coverage summary", "Slow steps");
    await click('[data-table="steps"] tr:has-text("slowest") a');
    await assertSeen(".plot");
    assert.match(await textOf("#replays [role=status]"), expected);
  },

  async graphFitsAndLetsThePageScroll() {
    await click("nav a", "Graph");
    await assertDrawingFits();
    assert.deepEqual([await count(".part"), await count(".edge")], [9, 10]);
    const parts = await textsOf(".part title");
    assert.ok(
      parts.some((text) => /slack \d/.test(text)) && parts.some((text) => /critical path/.test(text)),
    );
    const [fit, top] = [await zoom(), await scrolled()];
    assert.ok(fit >= 0.8, `text is drawn at ${fit} of its size`);
    await page.hover("#drawing", { position: { x: 5, y: 5 } });
    await page.mouse.wheel(0, -200);
    await page.waitForFunction((before) => scrollY <= before - 200, top);
    assert.equal(await zoom(), fit);
    await page.hover("#drawing", { position: { x: 5, y: 5 } });
    const left = (await boxOf(".scene")).x;
    await page.mouse.down();
    await page.hover("#drawing", { position: { x: 65, y: 5 } });
    await page.mouse.up();
    assert.equal(Math.round((await boxOf(".scene")).x - left), 60);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    await page.keyboard.up("Control");
    await page.waitForFunction((before) => document.querySelector(".scene").getCTM().a > before * 1.1, fit);
    await click(".toolbar button", "Fit");
    await assertDrawingFits();
  },

  async bodiesAreFramedAndNamed() {
    const titles = [];
    for (let index = 0; index < (await count("#graph option")); ++index) {
      await page.selectOption("#graph select", { index });
      await assertDrawingFits();
      titles.push(...(await textsOf(".body-title")));
    }
    console.log(titles.join("\n"));
  },

  async tablesSortLinkAndExplain() {
    await click(".tabs a", "Layer class");
    const nodes = async () => (await column("class", "nodes")).join(" ");
    await click('[data-table="class"] th button', "nodes");
    assert.equal(await nodes(), "54 52 28 12 10 4 4 -");
    await click('[data-table="class"] th button', "nodes");
    assert.match(await nodes(), /^(- )?4 4 10 12 28 52 54( -)?$/);
    await click('[data-table="class"] td a', "GELU");
    assert.deepEqual(
      (await column("row", "layer")).sort(),
      [0, 1, 2, 3].map((layer) => `layers.${layer}.mlp.1`),
    );
    await click('[data-table="row"] td a');
    assert.match(await textOf("#details h3"), /Gelu/);
    assert.deepEqual(
      await page.$$eval("th button", (all) =>
        all.filter((one) => one.title.length < 15).map((one) => one.textContent),
      ),
      [],
    );
    await click(".tabs a", /^Layer$/);
    await click('[data-table="module"] summary', "What the columns mean");
    assert.match(await page.innerText('[data-table="module"] dl'), /share\n.{20,}\nper replay\n/);
    await click(".bar", /^layers.2 /);
    assert.equal((await boxOf(".bar.selected")).width, (await boxOf(".flame")).width);
    await page.click('[aria-label="Modules in layers.2.mlp"]');
    assert.ok((await textsOf('[data-table="module"] td > a')).includes("layers.2.mlp.1"));
  },

  async worksWithTheKeyboardAlone() {
    const tabTo = async (selector) => {
      for (
        let presses = 0;
        !(await page.evaluate((wanted) => document.activeElement.matches(wanted), selector));
        ++presses
      ) {
        assert.ok(presses < 20, `Tab does not reach ${selector}`);
        await page.keyboard.press("Tab");
        await assertSeen(":focus");
      }
    };
    await tabTo('nav a[href="#at=graph"]');
    await page.keyboard.press("Enter");
    await tabTo('[aria-label="Zoom in"]');
    await page.keyboard.press("Enter");
    await page.keyboard.press("Enter");
    await tabTo(".title.block");
    for (let presses = 0; presses < 24; ++presses) {
      await page.keyboard.press("ArrowDown");
      await assertSeen(":focus");
    }
    await page.keyboard.press("Home");
    for (const key of ["Enter", "End", "Enter", "ArrowDown", "Enter"]) {
      await page.keyboard.press(key);
      await assertSeen(":focus");
    }
    assert.match(await textOf("#details"), /layer 15/);
    await tabTo("#details a");
  },

  async fitsANarrowWindow() {
    await page.setViewportSize({ width: 380, height: 700 });
    await nextFrame();
    await click("#findings a", "node 7 of graph 1");
    await assertSeen(".part.selected");
    await assertSeen("#details h3");
    await assertDrawingFits();
    assert.ok((await zoom()) > 0.9);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await page.click("#details .close");
    assert.equal(await count(".part.selected"), 0);
    assert.match(await textOf(":focus"), /node 1:7/);
  },

  async linksWorkInANotebookFrame() {
    const escaped = readFileSync(file, "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
    writeFileSync(
      `${file}.notebook.html`,
      `<meta charset="utf-8"><iframe sandbox="allow-scripts" width="1300" height="720" srcdoc="${escaped}"></iframe>`,
    );
    await page.goto(pathToFileURL(`${file}.notebook.html`).href);
    const frame = page.frameLocator("iframe");
    await frame.locator("#findings a", { hasText: "node 7 of graph 1" }).click();
    assert.match(await frame.locator(".part.selected").textContent(), /node 1:7/);
    await frame.locator("#query").pressSequentially("gelu");
    assert.match(await frame.locator("#search").textContent(), /4 nodes/);
  },

  async largeGraphOpensInGroups() {
    assert.ok((await count(".part")) <= 60);
    const groups = await count(".part.group");
    await click(".part.group");
    await click(".title.group");
    assert.equal(await count(".part.group"), groups);
    await page.fill("#query", "</script>");
    await click('[data-table="found"] td a');
    await assertSeen(".part.selected");
    assert.equal(await textOf("#details h3"), String.raw`=1+1,"a" </script><b>\x1b[2J\x0a\xff`);
    assert.match(await textOf("#details"), /node 4321 of graph 1.*<!--<script>.py:1/i);
  },

  async manyRanksAndReplays() {
    assert.equal(await count("#graph option"), 64);
    assert.equal((await column("ranks", "process"))[0], "rank 37");
    await click('[data-table="ranks"] td a');
    assert.match(await textOf("#replays option:checked"), /^rank 37/);
    assert.match(await textOf(".plot"), /slowest: replay 12,346/);
    assert.ok((await count(".dot")) < 1300);
  },

  async programWithoutGraphs() {
    assert.match(await textOf("#graph"), /This program created no CUDA graphs/);
    await click('[data-table="module"] td a');
    assert.match(await textOf(".below"), /launched eagerly/);
  },
};

try {
  const start = performance.now();
  await page.goto(pathToFileURL(file).href);
  await SCENARIOS[scenario](start);
  assert.deepEqual(complaints, []);
} finally {
  if (complaints.length > 0) console.error(complaints);
  await browser.close();
}
