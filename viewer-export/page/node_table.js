// A list of nodes, each a link to its place in the graph.
import { link } from "./address.js";
import { durationText, shareText } from "./elements.js";
import { layerLink, toNode } from "./links.js";
import { columnFrom, hasValues, tableView } from "./table.js";

export const slowestFirst = (nodes) => nodes.toSorted((a, b) => (b.time ?? -1) - (a.time ?? -1));
export const shareOf = (time, graph) => time / Math.max(graph.nodeTime, 1);

// `without` holds the titles of columns to leave out.
export function nodeTable(id, nodes, { without = [], ...options } = {}) {
  const column = (...description) => columnFrom(nodes, ...description);
  const isOfOneGraph = nodes.every((node) => node.graph === nodes[0].graph);
  const columns = [
    column(
      "node",
      "The id of the node's graph and the node's index in it, as graph:node.",
      (node) => node.id,
      {
        content: (node) => link(toNode(node), node.id),
      },
    ),
    column("time", "The node's GPU time in one replay, from the sampled replays.", (node) => node.time, {
      format: durationText,
    }),
    column(
      "share",
      "The node's part of the time of all nodes in its graph.",
      (node) => node.time && shareOf(node.time, node.graph),
      {
        format: shareText,
        isShare: true,
      },
    ),
    column(
      "slack",
      "How much longer the node could take without making the replay longer.",
      (node) => node.slack,
      {
        format: durationText,
      },
    ),
    column("layer", "The module that was running when the node was created.", (node) => node.origin.module, {
      content: (node) => node.origin.module && layerLink(node.origin.module),
    }),
    column("source line", "The line of your program that created the node.", (node) => node.origin.place),
    column("graph", "The graph that holds the node.", (node) =>
      isOfOneGraph ? undefined : node.graph.title,
    ),
    column("name", "The kernel's name, or the type of another node.", (node) => node.name, {
      content: (node) => link(toNode(node), node.name, { tabindex: -1 }),
    }),
  ];
  return tableView(
    id,
    { columns: columns.filter((one) => hasValues(one) && !without.includes(one.title)) },
    options,
  );
}
