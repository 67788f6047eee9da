// visit.mjs PAGE QUERY [SCREENSHOT]: uses an exported page as a person would, and prints what it saw as JSON.
import { pathToFileURL } from "node:url";
import setup from "../../scripts/perfetto/setup.js";

const [file, query, screenshot] = process.argv.slice(2);
const browser = await setup.playwright().chromium.launch({ executablePath: setup.chromium() });
const page = await browser.newPage({ viewport: { width: 1400, height: 960 }, offline: true });
const seen = { errors: [], requests: 0 };
page.on("pageerror", (error) => seen.errors.push(error.message));
page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
page.on("request", () => seen.requests++);
const count = (selector) => page.locator(selector).count();

try {
  const start = performance.now();
  await page.goto(pathToFileURL(file).href);
  await page.waitForSelector(".item");
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
  seen.openSeconds = (performance.now() - start) / 1000;
  seen.findings = await page.textContent("#findings");
  seen.boxes = await page.locator(".box text").allTextContents();
  seen.items = await count(".item");
  seen.criticalItems = await count(".item.critical");
  seen.edges = await count(".edge");
  seen.dots = await count("#chart circle");
  seen.colours = await page.$$eval(
    ".item rect",
    (all) => new Set(all.map((one) => one.getAttribute("fill"))).size,
  );

  const view = () =>
    page.$eval("#drawing > g", (scene) => ({ x: scene.getCTM().e, scale: scene.getCTM().a }));
  await page.hover("#drawing", { position: { x: 5, y: 5 } });
  const before = await view();
  await page.mouse.down();
  await page.hover("#drawing", { position: { x: 65, y: 5 } });
  await page.mouse.up();
  seen.pans = Math.abs((await view()).x - before.x - 60) < 1;
  await page.click("#zoom-in");
  seen.zooms = (await view()).scale > before.scale;

  await page.fill("#search", query);
  seen.matches = await page.textContent("#matches");
  seen.dimmed = await count(".item.dimmed");
  await page.press("#search", "Enter");
  await page.fill("#search", "");
  await page.click(".item.selected");
  seen.details = await page.textContent("#details");
  if (screenshot !== undefined) await page.screenshot({ path: screenshot, fullPage: true });
  await page.selectOption("#by", "range");
  seen.byRange = await page.textContent("#origins");
} finally {
  console.log(JSON.stringify(seen));
  await browser.close();
}
