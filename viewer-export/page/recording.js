// The exported data. viewer-export/html.cpp and page_*.cpp write it.
import { byId } from "./elements.js";

export const data = JSON.parse(byId("data").textContent);

for (const [position, graph] of data.graphs.entries()) {
  graph.key = data.processes.length === 1 ? String(graph.ids[0]) : `${graph.process}.${graph.ids[0]}`;
  graph.element = byId(`nodes-${position}`);
}
data.graphs.sort((a, b) => a.order - b.order); // the busiest first

export const graphIn = (view) =>
  data.graphs.find((graph) => graph.key === view.get("graph")) ?? data.graphs[0];

// The graph with that id or, for a nested one, the graph that holds it.
export function findGraph(process, id) {
  const graphs = data.graphs.filter((graph) => process === undefined || graph.process === process);
  return graphs.find((graph) => graph.ids[0] === id) ?? graphs.find((graph) => graph.ids.includes(id));
}

function parseContents(graph) {
  const { nodes, shared, edges, items, boxes } = JSON.parse(graph.element.textContent);
  for (const [slot, node] of nodes.entries()) {
    for (const field of ["name", "origin", "rows", "parameters"]) node[field] = shared[node[field]];
    Object.assign(node, { graph, slot, before: [], after: [] });
  }
  for (const [from, to, critical, label] of edges) {
    nodes[to].before.push({ node: nodes[from], critical, label });
    nodes[from].after.push({ node: nodes[to], critical, label });
  }
  for (const item of items) {
    item.nodes = item.slots.map((slot) => nodes[slot]);
    for (const node of item.nodes) node.repeats = item.nodes;
  }
  return { nodes, shared, items, boxes };
}

// Undefined for a graph past the page's limit on nodes.
export function contentsOf(graph) {
  if (graph.element !== null) graph.contents ??= parseContents(graph);
  return graph.contents;
}

export const nodesOf = (graph) => contentsOf(graph)?.nodes ?? [];
export const allNodes = () => data.graphs.flatMap(nodesOf);
export const stackOf = (node) => node.origin.stack.map((frame) => contentsOf(node.graph).shared[frame]);
export const argumentsOf = (node) => node.arguments?.map((one) => contentsOf(node.graph).shared[one]);

export function findNode(process, graphId, index) {
  const graphs = data.graphs.filter((graph) => graph.process === process && graph.ids.includes(graphId));
  const ownFirst = d3.sort(graphs, (graph) => graph.ids[0] !== graphId);
  return ownFirst.flatMap(nodesOf).find((node) => node.id === `${graphId}:${index}`);
}

// "node 0 of graph 30, in node 0 of graph 23"
export function nodePhrase(node) {
  const [graph, index] = node.id.split(":");
  const around = node.parent === undefined ? "" : `, in ${nodePhrase(nodesOf(node.graph)[node.parent])}`;
  return `node ${index} of graph ${graph}${around}`;
}

export const columnOf = (table, name) => table.columns.find((column) => column.name === name);
export const valuesOf = (table, name) => columnOf(table, name)?.cells.map(([, value]) => value) ?? [];

// The layers that have a row in the table of times.
export const layers = new Set(
  valuesOf(data.time.module.tables.origins, "origin").filter((path) => path[0] !== "("),
);
