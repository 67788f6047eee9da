// How much of the program's work is in graphs, and the tables that come from the reports.
import { link } from "./address.js";
import { heading, html, note, sentence } from "./elements.js";
import { linked, toReplay, toReplays } from "./links.js";
import { columnOf, data, findGraph, valuesOf } from "./recording.js";
import { tableView } from "./table.js";

export const notesOf = (report) => report.notes.map((text) => note(linked(sentence(text))));

function graphOfRow(table, row, process) {
  const id = valuesOf(table, "id")[row];
  if (id !== undefined) return findGraph(process, id);
  // A kind of step is named after its first graph.
  const name = valuesOf(table, "graph")[row] ?? valuesOf(table, "kind")[row];
  const named = data.graphs.filter(
    (graph) => graph.process === (process ?? graph.process) && name.startsWith(graph.label),
  );
  return d3.greatest(named, (graph) => graph.label.length);
}

// The slowest replay of that step among those that the page holds.
function replayInStep(step, process) {
  const replays = data.graphs
    .filter((graph) => graph.process === (process ?? 0))
    .flatMap((graph) =>
      graph.replays.points.filter((point) => point[4] === step).map((point) => ({ graph, point })),
    );
  const slowest = d3.greatest(replays, ({ point }) => point[2]);
  return slowest && toReplay(slowest.graph, slowest.point[0]);
}

// With its graphs and steps linked to their replays.
export function reportTable(id, title, table) {
  if (table === undefined || table.columns.every((column) => column.cells.length === 0)) return [];
  const names = valuesOf(table, "process");
  const processOf = (row) => (names[row] ? data.processes.indexOf(names[row]) : undefined);
  const toGraphOf = (row) => {
    const graph = graphOfRow(table, row, processOf(row));
    return graph && toReplays(graph);
  };
  const targets = {
    graph: toGraphOf,
    kind: toGraphOf,
    step: (row) => replayInStep(columnOf(table, "step").cells[row][1], processOf(row)),
  };
  const columns = table.columns.map((column) => ({
    ...column,
    content: (row) => {
      const target = targets[column.name]?.(row);
      return target && link(target, column.cells[row][0]);
    },
  }));
  return [html("h3", {}, title), tableView(id, { ...table, columns }, { first: 6 })];
}

export function coverageView() {
  const { kinds, graphs, processes } = data.coverage.tables;
  const { comparison, gaps } = data.steps.tables;
  const more = [
    data.processes.length > 1 && reportTable("processes", "Each process", processes),
    reportTable("steps", "The slowest step beside the median one", comparison),
    reportTable("gaps", "When the GPU was idle in those steps", gaps),
    reportTable("costs", "What each graph cost to build", graphs),
    notesOf({ notes: data.steps.notes.filter((text) => !data.coverage.notes.includes(text)) }),
  ];
  return [
    heading("How much of the work is in graphs"),
    data.advice.coverage && html("p", { class: "verdict" }, sentence(data.advice.coverage)),
    reportTable("kinds", "Steps, by the graphs that they launch", kinds),
    html(
      "details",
      { "data-key": "more coverage" },
      html("summary", {}, "Slow steps, idle time and the cost of building"),
      more,
    ),
    notesOf(data.coverage),
  ];
}
