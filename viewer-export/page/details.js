// The panel that describes one node.
import { link } from "./address.js";
import { countText, durationText, html, note, sentence, shareText } from "./elements.js";
import { findingsAbout, sourceView, stackView } from "./findings.js";
import { layerLink, linked, toNode, toRow } from "./links.js";
import { nodeTable, shareOf } from "./node_table.js";
import { argumentsOf, nodePhrase, stackOf } from "./recording.js";

const LONGEST_TEXT = 80;

const definitions = (pairs) =>
  html(
    "dl",
    {},
    pairs.filter(Boolean).map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]),
  );
const section = (title, ...children) => [html("h4", {}, title), children];

const foldedText = (text) =>
  text.length <= LONGEST_TEXT
    ? text
    : html("details", {}, html("summary", {}, `${text.slice(0, LONGEST_TEXT / 2)}…`), text);

function flatPairs(value, name) {
  if (Array.isArray(value) && value.every((one) => typeof one === "number"))
    return [[name, value.join(" x ")]];
  if (typeof value !== "object")
    return [[name, name === "function" ? foldedText(value) : linked(String(value))]];
  return Object.entries(value).flatMap(([key, inner]) => flatPairs(inner, `${name} ${key}`.trim()));
}

function hexDump(digits) {
  const rows = digits
    .match(/.{1,32}/g)
    .map((row, at) => `${String(16 * at).padStart(4)}  ${row.match(/.{1,8}/g).join(" ")}`);
  return html("pre", {}, rows.join("\n"));
}

function argumentView({ type, size, value, bytes, pointers = [] }) {
  const targets = pointers.map(({ offset, address, into }) =>
    html(
      "div",
      { class: "pointer" },
      offset === null ? "→ " : `at byte ${offset}: ${address} → `,
      linked(into),
    ),
  );
  const typeView = type !== "" && html("div", { class: "type" }, foldedText(type));
  if (value !== undefined) return html("li", {}, typeView, html("b", {}, value), targets);
  const inside = pointers.length === 0 ? "" : `, with ${countText(pointers.length, "likely pointer")}`;
  const dump =
    bytes === undefined
      ? note("This page leaves its bytes out; `cupti-trace dump` prints them.")
      : hexDump(bytes);
  return html(
    "li",
    {},
    typeView,
    html(
      "details",
      {},
      html("summary", {}, `a struct of ${countText(size, "byte")}${inside}`),
      targets,
      dump,
    ),
  );
}

function argumentsSection(node) {
  if (node.parameters.type !== "kernel") return [];
  const list = argumentsOf(node);
  if (list === undefined) return section("Arguments", note("They were not recorded."));
  return section(
    "Arguments",
    list.length === 0
      ? note("It takes none.")
      : html("ol", { class: "arguments", start: 0 }, list.map(argumentView)),
    list.some(({ type }) => type === "") &&
      note("This kernel's name does not give the types of its parameters."),
  );
}

function timePairs(node) {
  const isTimed = node.time !== undefined;
  return [
    isTimed && [
      "time",
      `${durationText(node.time)} per replay, ${shareText(shareOf(node.time, node.graph))} of the graph`,
    ],
    isTimed &&
      node.min !== node.max && ["min to max", `${durationText(node.min)} to ${durationText(node.max)}`],
    node.critical && ["slack", "none: it is on the critical path"],
    !node.critical &&
      node.slack !== undefined && [
        "slack",
        `${durationText(node.slack)}: it could take that much longer without delaying the replay`,
      ],
  ];
}

function neighbours(title, edges) {
  const MOST = 12;
  const links = edges
    .slice(0, MOST)
    .map(({ node, label }) => [
      link(toNode(node), node.id, { title: node.name }),
      label && ` (${label})`,
      " ",
    ]);
  return edges.length > 0 && [title, [links, edges.length > MOST && `and ${edges.length - MOST} more`]];
}

export function detailsView(node, onClose) {
  if (node === undefined)
    return note(
      "Select a node to see its source line, time, arguments and call stack. Parts marked ▸ open. Drag to move the graph, and zoom with Ctrl and the wheel. With the keyboard, use the arrow keys and Enter.",
    );
  const { origin } = node;
  const findings = findingsAbout(node).map(({ severity, id, message, place }) =>
    html(
      "div",
      { class: `card ${severity}` },
      link({ at: "findings" }, `${severity}: ${id}`),
      " ",
      linked(sentence(message), place.process),
      place.text && sourceView(place.text, place.source),
    ),
  );
  const stack = stackOf(node);
  return [
    html("button", { class: "close", "aria-label": "Close", onclick: onClose }, "×"),
    html("h3", {}, node.name),
    note(sentence(nodePhrase(node))),
    findings,
    origin.origin && section("Created at", sourceView(origin.origin, origin.source)),
    definitions([
      origin.module && ["layer", [layerLink(origin.module), ` (${origin.class})`]],
      origin.phase && ["phase", origin.phase],
      origin.ranges && ["NVTX range", link(toRow("range", node.rows.range[0]), origin.ranges)],
      origin.lines && ["fused from", origin.lines.map((line) => html("div", {}, linked(line)))],
      ...timePairs(node),
      neighbours("waits for", node.before),
      neighbours("followed by", node.after),
    ]),
    node.repeats.length > 1 &&
      section(
        `This node in each of ${node.repeats.length} repeats`,
        nodeTable("repeats", node.repeats, {
          first: 4,
          without: ["name", "source line", "share"],
          selected: node.repeats.indexOf(node),
        }),
      ),
    argumentsSection(node),
    section("Parameters", definitions(flatPairs(node.parameters, ""))),
    stack.length > 0 && stackView(stack),
  ];
}
