// Where a node, graph, replay, layer or line leads, and links for those that a sentence names.
import { link } from "./address.js";
import { findGraph, findNode, layers } from "./recording.js";

const toGraphIn = (at, graph) => ({ at, graph: graph.key, node: null, open: null, replay: null });
export const toGraph = (graph) => toGraphIn("graph", graph);
export const toReplays = (graph) => toGraphIn("replays", graph);
export const toNode = (node) => ({ ...toGraph(node.graph), node: node.slot });
export const toReplay = (graph, number) => ({ ...toReplays(graph), replay: number });
export const toRow = (by, row) => ({ at: "time", by, row });
export const toLine = (place) => ({ at: "search", q: place.replace(/.*\//, "") });

const NODE = /[Nn]ode (\d+) of (?:child |body )?graph (\d+)/g;

// Each pattern with what gives its target, which is undefined if the page does not hold it.
const NAMES = [
  [NODE, (process, [, index, id]) => ifFound(findNode(process, Number(id), index), toNode)],
  [
    /[Rr]eplay ([\d,]+) of graph (\d+)/,
    (process, [, number, id]) =>
      ifFound(findGraph(process, Number(id)), (graph) => toReplay(graph, number.replaceAll(",", ""))),
  ],
  [/\b[Gg]raph (\d+)\b/, (process, [, id]) => ifFound(findGraph(process, Number(id)), toGraph)],
  [/[\w./-]+\.[a-z]\w*:\d+/, (_, [place]) => toLine(place)],
  [
    /(?<=\[)[^\],]+(?=[\],])|[\w#]+(?:\.[\w#]+)+/,
    (_, [path]) => (layers.has(path) ? toRow("module", path) : undefined),
  ],
].map(([pattern, target]) => ({ pattern: new RegExp(pattern.source, "y"), target }));
const ANY_NAME = new RegExp(NAMES.map(({ pattern }) => pattern.source).join("|"), "g");

function ifFound(found, target) {
  return found === undefined ? undefined : target(found);
}

// Graphs' ids are those of `process`. Without one, nodes are not linked.
export function linked(text, process) {
  const parts = [];
  let end = 0;
  for (const name of text.matchAll(ANY_NAME)) {
    for (const { pattern, target } of NAMES) {
      pattern.lastIndex = name.index;
      const match = pattern.exec(text);
      if (match === null) continue;
      const changes = target(process, match);
      parts.push(text.slice(end, name.index), changes === undefined ? name[0] : link(changes, name[0]));
      end = name.index + name[0].length;
      break;
    }
  }
  return [...parts, text.slice(end)];
}

export const layerLink = (path) => (layers.has(path) ? link(toRow("module", path), path) : path);

export const nodesNamedIn = (text, process) =>
  [...text.matchAll(NODE)].flatMap(([, index, id]) => findNode(process, Number(id), index) ?? []);
