// Searches the nodes of all graphs with their stacks, and the layers, source lines and graphs.
import { link } from "./address.js";
import { countText, heading, html, note } from "./elements.js";
import { sourceView } from "./findings.js";
import { layerLink, toGraph, toRow } from "./links.js";
import { nodeTable, slowestFirst } from "./node_table.js";
import { allNodes, data, layers, nodePhrase, stackOf, valuesOf } from "./recording.js";

// Letter case does not count. A number is matched whole, so that model.py:4 does not find model.py:41.
function matcherFor(query) {
  const pattern = new RegExp(
    query.replace(/[^\w ]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`) +
      (/[.:#]\d+$/.test(query) ? "(?!\\d)" : ""),
    "i",
  );
  return (text) => text !== undefined && pattern.test(text);
}

export const queryIn = (view) => view.get("q")?.trim() ?? "";

export function nodeMatcher(query) {
  if (query === "") return () => false;
  const matches = matcherFor(query);
  const byOrigin = new Map();
  return (node) => {
    const { origin } = node;
    if (!byOrigin.has(origin)) {
      const texts = [
        origin.origin,
        origin.source,
        origin.module,
        origin.ranges,
        ...node.rows.class,
        ...(origin.lines ?? []),
        ...stackOf(node),
      ];
      byOrigin.set(origin, texts.some(matches));
    }
    return (
      byOrigin.get(origin) ||
      node.id === query ||
      nodePhrase(node) === query ||
      matches(node.name) ||
      matches(node.parameters.function)
    );
  };
}

function someOf(noun, found, view) {
  const MOST = 8;
  return (
    found.length > 0 && [
      html("h3", {}, countText(found.length, noun)),
      html(
        "ul",
        { class: "found" },
        found.slice(0, MOST).map((one) => html("li", {}, view(one))),
      ),
      found.length > MOST && note(`The first ${MOST} are shown; type more to narrow the search.`),
    ]
  );
}

function lineView([path, line, source]) {
  const place = `${path.replace(/.*\//, "")}:${line}`;
  const row = valuesOf(data.time.line.tables.origins, "origin").find((key) => key.split(" ")[0] === place);
  return [
    sourceView(`${path}:${line}`, source),
    row && link(toRow("line", row), "See this line's GPU time."),
  ];
}

export function searchView(view) {
  const query = queryIn(view);
  if (query === "") return [];
  const matches = matcherFor(query);
  const nodes = slowestFirst(allNodes().filter(nodeMatcher(query)));
  const kernels = valuesOf(data.time.kernel.tables.kernels, "kernel").filter(matches);
  const results = [
    someOf(
      "source line",
      data.sourceLines.filter(([path, line, text]) => matches(`${path}:${line}`) || matches(text)),
      lineView,
    ),
    someOf("layer", [...layers].filter(matches), layerLink),
    someOf(
      "graph",
      data.graphs.filter(
        (graph) => matches(graph.title) || graph.ids.some((id) => `graph ${id}` === query.toLowerCase()),
      ),
      (graph) => link(toGraph(graph), graph.title),
    ),
    nodes.length > 0 && [
      html("h3", {}, countText(nodes.length, "node")),
      note("Each has that text in its name, layer, NVTX range or call stack."),
      nodeTable("found", nodes),
    ],
    nodes.length === 0 && someOf("kernel", kernels, (name) => link(toRow("kernel", name), name)),
  ];
  const isPartial = data.graphsLeftOut > 0 || data.graphs.some((graph) => graph.element === null);
  return [
    heading(`Search for “${query}”`),
    link({ q: null, at: null }, "Close the search", { scroll: false }),
    results.some(Boolean) ? results : html("p", { class: "verdict" }, "Nothing matches."),
    isPartial && note("The nodes of some graphs are past this page's size limit, and were not searched."),
  ];
}
