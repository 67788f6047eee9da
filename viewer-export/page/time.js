// Where the GPU time goes, by layer, line or kernel.
import { link } from "./address.js";
import { notesOf } from "./coverage.js";
import { countText, heading, html, note } from "./elements.js";
import { sourceView } from "./findings.js";
import { flameGraph } from "./flame_graph.js";
import { layerLink, toRow } from "./links.js";
import { nodeTable, slowestFirst } from "./node_table.js";
import { allNodes, columnOf, data, layers, valuesOf } from "./recording.js";
import { tableView } from "./table.js";

const GROUPINGS = {
  module: "Layer",
  class: "Layer class",
  line: "Source line",
  function: "Function",
  phase: "Phase",
  range: "NVTX range",
  kernel: "Kernel",
};

const tableBy = (by) => Object.values(data.time[by].tables)[0];
const keysBy = (by) => valuesOf(tableBy(by), by === "kernel" ? "kernel" : "origin");

function groupingIn(view) {
  if (Object.hasOwn(GROUPINGS, view.get("by"))) return view.get("by");
  if (layers.size > 0) return "module";
  return keysBy("line").some((key) => key[0] !== "(") ? "line" : "kernel";
}

function nodesOfRow(by, key) {
  const nodes = slowestFirst(allNodes().filter((node) => node.rows[by].includes(key)));
  if (nodes.length === 0)
    return note("No graph on this page has a node for this row: its work was launched eagerly.");
  return [
    by === "line" && sourceView(nodes[0].origin.origin ?? key, nodes[0].origin.source),
    note(`${countText(nodes.length, "node")}, the slowest first:`),
    nodeTable("row", nodes, { first: 8 }),
  ];
}

export function timeView(view) {
  const by = groupingIn(view);
  const table = tableBy(by);
  const keys = keysBy(by);
  const selected = keys.indexOf(view.get("row"));
  const keyColumn = columnOf(table, by === "kernel" ? "kernel" : "origin");
  const name = {
    ...keyColumn,
    content: (row) =>
      link(toRow(by, row === selected ? null : keys[row]), keyColumn.cells[row][0], {
        scroll: false,
        "data-key": `row ${row}`,
      }),
  };
  const others = table.columns
    .filter((column) => column !== keyColumn && column.name !== "depth")
    .map((column) =>
      column.name === "module" ? { ...column, content: (row) => layerLink(column.cells[row][0]) } : column,
    );
  const tabs = Object.entries(GROUPINGS).map(([key, title]) =>
    link(toRow(key, null), title, {
      scroll: false,
      "aria-current": key === by && "true",
      "data-key": `by ${key}`,
    }),
  );
  const isTree = by === "module" && layers.size > 0;
  // The flags of `report` are of no use here.
  const notes = data.time[by].notes
    .filter((text) => !text.includes("--by "))
    .map((text) => text.replace(/; add --setup.*/, ""));
  return [
    heading("Where the time goes"),
    html("div", { class: "tabs" }, tabs),
    isTree && flameGraph(table, selected),
    keys.length > 0 &&
      tableView(
        by,
        { ...table, columns: [name, ...others] },
        {
          first: isTree ? 40 : 12,
          tree: isTree && { depths: valuesOf(table, "depth"), keys },
          selected,
          below: selected !== -1 && nodesOfRow(by, keys[selected]),
        },
      ),
    notesOf({ notes }),
  ];
}
