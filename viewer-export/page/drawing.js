// The picture of one graph. It is as tall as it needs to be, so the wheel scrolls the page.
import { go, toggledIn } from "./address.js";
import { classes, countText, durationText, html, note, shareText, svg } from "./elements.js";
import { findingsAbout } from "./findings.js";
import { topParts } from "./folding.js";
import { CARD_HEIGHT, FRAME_TITLE, layOut } from "./layout.js";
import { shareOf } from "./node_table.js";

const MARGIN = 12;
const CHARACTER_WIDTH = 7.25;

function fitted(text, width) {
  const most = Math.floor((width - 16) / CHARACTER_WIDTH);
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

// The innermost layer that holds all the nodes, with a * for each number that differs; or the first and the last.
function layersText(nodes) {
  const inOrder = d3.sort(nodes, (node) => node.slot);
  const paths = [...new Set(inOrder.flatMap((node) => node.origin.module ?? []))];
  if (paths.length <= 1) return paths[0] ?? "";
  const names = paths.map((path) => path.split("."));
  const common = [];
  for (const [depth, name] of names[0].entries()) {
    if (names.every((path) => path[depth] === name)) common.push(name);
    else if (names.every((path) => path.length === names[0].length && /^\d+$/.test(path[depth])))
      common.push("*");
    else break;
  }
  const isTelling = common.length === names[0].length || common.some((name) => /^\d+$/.test(name));
  return isTelling ? common.join(".") : `${paths[0]} to ${paths.at(-1)}`;
}

function phaseText(nodes) {
  const { phase } = nodes[0].origin;
  return phase !== "forward" && nodes.every((node) => node.origin.phase === phase) && phase;
}

const timeOf = (nodes) => d3.sum(nodes, (node) => node.time);

function timeText(nodes, count = 1) {
  const time = timeOf(nodes);
  if (!nodes.some((node) => node.time !== undefined)) return nodes[0]?.graph.samples > 0 ? "not timed" : "";
  const each = count > 1 ? `${count} x ${durationText(time / count)} = ` : "";
  return `${each}${durationText(time)} (${shareText(shareOf(time, nodes[0].graph))})`;
}

function slackText(nodes) {
  const slack = d3.min(nodes, (node) => node.slack);
  if (nodes.some((node) => node.critical)) return "critical path";
  return slack === undefined ? "" : `slack ${durationText(slack)}`;
}

const joined = (...texts) => texts.filter(Boolean).join(" · ");

function titleOf(part) {
  if (part.kind === "body") return part.title;
  if (part.kind === "block") return `x${part.repeats}`;
  return part.kind === "repeat"
    ? `repeat ${part.number + 1} of ${part.repeats}`
    : countText(part.nodes.length, "node");
}

function cardLines(part) {
  const { kind, nodes, members } = part;
  if (kind === "node") {
    const { name, id, origin } = members[0];
    const where = joined(
      members.length === 1 && `node ${id}`,
      phaseText(members),
      layersText(members),
      origin.place,
    );
    return [name, where, joined(timeText(nodes, members.length), slackText(members))];
  }
  const slowest = d3.greatest(nodes, (node) => node.time ?? 0);
  return [
    joined(`▸ ${titleOf(part)}`, phaseText(nodes), layersText(nodes)),
    `${slowest.time === undefined ? "with" : "slowest:"} ${slowest.name}`,
    joined(timeText(nodes), slackText(nodes)),
  ];
}

function edgeView({ points, critical, label }) {
  const path = d3
    .line(
      ({ x }) => x,
      ({ y }) => y,
    )
    .curve(d3.curveBasis);
  const kind = classes("edge", critical && "critical", label !== "" && "special");
  return svg("path", { class: kind, d: path(points) }, label !== "" && svg("title", {}, label));
}

const cardsIn = (layout) => layout.parts.flatMap((one) => (one.inner ? cardsIn(one.inner) : [one.part]));

export class Drawing {
  #graph;
  #open;
  #hottest;
  #controls = []; // in reading order, each { element, nodes } with the nodes that it stands for
  #canvas;
  #zoom;
  #fit;
  view;

  constructor(graph, open, width) {
    this.#graph = graph;
    this.#open = open;
    const layout = layOut(topParts(graph), open, width - 2 * MARGIN);
    this.#hottest = d3.max(cardsIn(layout), (part) => timeOf(part.nodes)) || 1;
    const scale = Math.min(1, (width - 2 * MARGIN) / layout.width);
    const scene = svg("g", { class: "scene" }, this.#layoutView(layout));
    const arrow = svg(
      "marker",
      {
        id: "arrow",
        viewBox: "0 0 8 8",
        refX: 7,
        refY: 4,
        markerWidth: 8,
        markerHeight: 8,
        markerUnits: "userSpaceOnUse",
        orient: "auto",
      },
      svg("path", { d: "M0 0L8 4L0 8z", fill: "context-stroke" }),
    );
    const height = Math.max(layout.height * scale + 2 * MARGIN, 240);
    const onkeydown = (event) => this.#moveFocus(event);
    this.#canvas = d3.select(
      svg(
        "svg",
        { id: "drawing", width, height, role: "group", "aria-label": "The graph", onkeydown },
        arrow,
        scene,
      ),
    );
    this.#fit = d3.zoomIdentity.translate((width - scale * layout.width) / 2, MARGIN).scale(scale);
    this.#zoom = d3
      .zoom()
      .extent([
        [0, 0],
        [width, height],
      ])
      .scaleExtent([scale / 2, 3])
      .clickDistance(4)
      .wheelDelta((event) => -Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 50, 0.4))
      .filter((event) =>
        event.type === "wheel"
          ? event.ctrlKey || event.metaKey
          : !event.button && event.touches?.length !== 1,
      )
      .on("zoom", ({ transform }) => scene.setAttribute("transform", transform));
    this.#canvas.call(this.#zoom).on("dblclick.zoom", null).call(this.#zoom.transform, this.#fit);
    this.view = [
      this.#toolbar(),
      this.#canvas.node(),
      layout.edgesLeftOut > 0 &&
        note(`Not drawn: ${countText(layout.edgesLeftOut, "edge")} that other edges imply.`),
    ];
  }

  // Marks the part that holds the selected node, and the parts with a node that `matches`.
  mark(selected, matches) {
    for (const { element, nodes } of this.#controls) {
      element.classList.toggle("selected", nodes.includes(selected));
      element.classList.toggle("match", nodes.some(matches));
    }
    this.#setTabStop(
      (this.#controls.find(({ nodes }) => nodes.includes(selected)) ?? this.#controls[0])?.element,
    );
  }

  // The drawing is one stop for the Tab key, and the arrow keys move within it.
  #setTabStop(stop) {
    for (const { element } of this.#controls) element.setAttribute("tabindex", element === stop ? 0 : -1);
  }

  #moveFocus(event) {
    const position = this.#controls.findIndex(({ element }) => element === document.activeElement);
    const [before, after] = [position - 1, position + 1];
    const next = {
      ArrowUp: before,
      ArrowLeft: before,
      ArrowDown: after,
      ArrowRight: after,
      Home: 0,
      End: this.#controls.length - 1,
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    this.#controls[next]?.element.focus({ preventScroll: true });
  }

  // Pans a zoomed drawing, and then scrolls the page.
  #bringIntoView(element) {
    const [box, frame] = [element, this.#canvas.node()].map((one) => one.getBoundingClientRect());
    const into = (low, high, least, most) => Math.max(least - low, Math.min(most - high, 0));
    const { k } = d3.zoomTransform(this.#canvas.node());
    this.#canvas.call(
      this.#zoom.translateBy,
      into(box.left, box.right, frame.left, frame.right) / k,
      into(box.top, box.bottom, frame.top, frame.bottom) / k,
    );
    element.scrollIntoView({ block: "nearest" });
  }

  #toolbar() {
    const canvas = this.#canvas;
    const middle = () => {
      const { top, width, height } = canvas.node().getBoundingClientRect();
      return [width / 2, Math.max(0, Math.min(innerHeight / 2 - top, height))];
    };
    const button = (text, label, onclick) =>
      html("button", { "aria-label": label, "data-key": label, onclick }, text);
    const key = (kind, text) => html("span", {}, html("i", { class: kind }), text);
    return html(
      "div",
      { class: "toolbar" },
      button("+", "Zoom in", () => canvas.call(this.#zoom.scaleBy, 1.4, middle())),
      button("−", "Zoom out", () => canvas.call(this.#zoom.scaleBy, 1 / 1.4, middle())),
      button("Fit", "Fit", () => canvas.call(this.#zoom.transform, this.#fit)),
      this.#open.length > 0 && button("Close all", "Close all", () => go({ open: "" })),
      this.#graph.samples > 0 && [key("heat", "more time"), key("path", "critical path")],
    );
  }

  #layoutView({ parts, edges }) {
    return [edges.map(edgeView), parts.map((placed) => this.#partView(placed))];
  }

  #partView({ part, isOpen, inner, x, y, width, height }) {
    const header =
      inner && part.kind !== "node" ? this.#frameTitle(part, isOpen, width) : this.#card(part, width);
    return svg(
      "g",
      { transform: `translate(${x} ${y})` },
      inner && svg("rect", { class: `frame ${part.kind}`, width, height, rx: 6 }),
      header,
      inner && svg("g", { transform: `translate(${inner.x} ${inner.y})` }, this.#layoutView(inner)),
    );
  }

  #frameTitle(part, isOpen, width) {
    const text = (content) => svg("text", { class: "name", x: 8, y: 18 }, fitted(content, width));
    if (part.kind === "body")
      return svg(
        "g",
        { class: "body-title" },
        text(part.nodes.length === 0 ? `${part.title} (empty)` : part.title),
      );
    const title = isOpen
      ? joined(`▾ ${titleOf(part)}`, part.kind !== "block" && layersText(part.nodes), timeText(part.nodes))
      : joined(`▸ ${titleOf(part)}, folded`, timeText(part.nodes));
    const shapes = [
      svg("rect", { width, height: FRAME_TITLE, rx: 6 }),
      text(title),
      svg("title", {}, isOpen ? "Close" : "Show each repeat"),
    ];
    return this.#control(part, [], { class: `title ${part.kind}`, "aria-expanded": String(isOpen) }, shapes);
  }

  #card(part, width) {
    const nodes = part.members ?? part.nodes;
    const lines = cardLines(part);
    const isAtFault = nodes.some((node) => findingsAbout(node).length > 0);
    const heat = Math.round(55 * (timeOf(nodes) / this.#hottest) ** 0.8);
    const attributes = {
      class: classes(
        "part",
        part.kind,
        nodes.some((node) => node.critical) && "critical",
        isAtFault && "at-fault",
      ),
      style: `--heat: ${heat}%`,
      "aria-expanded": part.kind !== "node" && "false",
    };
    return this.#control(part, nodes, attributes, [
      svg("title", {}, lines.join("\n")),
      svg("rect", { width, height: CARD_HEIGHT, rx: 6 }),
      lines.map((line, row) =>
        svg(
          "text",
          { class: row === 0 && "name", x: 8, y: 16 + 15 * row },
          fitted(line, row === 0 && isAtFault ? width - 70 : width),
        ),
      ),
      isAtFault && [
        svg("rect", { class: "flag", x: width - 68, y: 4, width: 64, height: 16, rx: 8 }),
        svg("text", { class: "flag", x: width - 36, y: 16 }, "finding"),
      ],
    ]);
  }

  #control(part, nodes, attributes, shapes) {
    const change =
      part.kind === "node"
        ? { node: part.members[0].slot, open: this.#open.join("\n") }
        : { open: toggledIn(this.#open, part.id) };
    const onclick = () => go({ at: "graph", graph: this.#graph.key, ...change });
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onclick();
    };
    const element = svg(
      "g",
      { ...attributes, role: "button", "data-key": `part ${part.id}`, onclick, onkeydown },
      shapes,
    );
    element.addEventListener("focusin", () => {
      this.#setTabStop(element);
      if (element.matches(":focus-visible")) this.#bringIntoView(element);
    });
    this.#controls.push({ element, nodes });
    return element;
  }
}
