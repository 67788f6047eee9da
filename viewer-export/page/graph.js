// The section with one graph: its heading, its picture and the selected node.
import { link, listIn } from "./address.js";
import { countText, durationText, heading, html, note } from "./elements.js";
import { partsToOpen, topParts } from "./folding.js";
import { toReplays } from "./links.js";
import { nodeTable, slowestFirst } from "./node_table.js";
import { contentsOf, data, graphIn, nodesOf } from "./recording.js";
import { graphPicker } from "./replays.js";

export function nodeIn(view) {
  const graph = graphIn(view);
  return graph && view.has("node") ? nodesOf(graph)[Number(view.get("node"))] : undefined;
}

// Without `open` in the address, those around the selected node.
export function openPartsIn(view) {
  if (view.has("open")) return listIn(view.get("open"));
  return nodeIn(view) === undefined ? [] : partsToOpen(topParts(graphIn(view)), nodeIn(view));
}

function aboutText(graph) {
  const nodes = countText(graph.nodeCount, "node");
  if (graph.samples === 0) return `${nodes}. No replay of it has per-node times. `;
  return `${nodes}, with times from ${countText(graph.samples, "sampled replay")}. A replay takes ${durationText(graph.replays.median)}. The critical path, its longest chain of dependent nodes, takes ${durationText(graph.criticalPath)}; any other node has slack, the time that it could add without delaying the replay. `;
}

export function graphHeadingView(view) {
  const graph = graphIn(view);
  if (graph === undefined)
    return [heading("Graph"), html("p", { class: "verdict" }, "This program created no CUDA graphs.")];
  const command = (id) => html("code", {}, `cupti-trace export RECORDING --graph ${id} -o graph.html`);
  const timed = nodesOf(graph).filter((node) => node.time !== undefined);
  return [
    heading("Graph"),
    graphPicker("graph", graph),
    note(aboutText(graph), graph.replays.launches > 0 && link(toReplays(graph), "See its replays.")),
    contentsOf(graph) === undefined &&
      html(
        "p",
        { class: "verdict" },
        "Its nodes are past this page's size limit. To draw it, run ",
        command(graph.ids[0]),
      ),
    data.graphsLeftOut > 0 &&
      note(
        `This page leaves out ${countText(data.graphsLeftOut, "graph")} with less GPU time. To see one, run `,
        command("ID"),
      ),
    timed.length > 0 &&
      html(
        "details",
        { "data-key": "all nodes" },
        html("summary", {}, "Its nodes as a table, the slowest first"),
        nodeTable("nodes", slowestFirst(timed)),
      ),
  ];
}
