// Fills the page from its data.
import { chartView } from "./chart.js";
import { byId, html, note } from "./common.js";
import { Drawing } from "./drawing.js";
import { findingsView, tableView } from "./tables.js";

const data = JSON.parse(byId("data").textContent);

function showOrigins() {
  const { columns, notes } = data.origins[byId("by").value];
  const nameFirst = columns.toSorted((a, b) => a.numeric - b.numeric);
  byId("origins").replaceChildren(...tableView({ columns: nameFirst, notes }));
}

function showGraphs() {
  const drawing = new Drawing();
  const search = () => {
    const count = drawing.search(byId("search").value);
    byId("matches").textContent = byId("search").value === "" ? "" : `${count} found; Enter goes to the next`;
  };
  const show = () => {
    const graph = data.graphs[byId("graph").selectedIndex];
    drawing.show(graph);
    search();
    byId("chart").replaceChildren(...chartView(graph.replays));
  };
  byId("graph").append(...data.graphs.map((graph) => html("option", {}, graph.title)));
  byId("graph").addEventListener("change", show);
  byId("search").addEventListener("input", search);
  byId("search").addEventListener("keydown", (event) => event.key === "Enter" && drawing.goToNextMatch());
  byId("zoom-in").addEventListener("click", () => drawing.zoom(1.5));
  byId("zoom-out").addEventListener("click", () => drawing.zoom(1 / 1.5));
  byId("fit").addEventListener("click", () => drawing.fit());
  if (data.graphsLeftOut > 0)
    byId("picture").append(
      note(`${data.graphsLeftOut} graphs that took less time are not drawn; export any with --graph.`),
    );
  show();
}

document.title = `${data.title} - cupti-trace`;
byId("title").textContent = data.title;
byId("overview").textContent = data.overview;
byId("findings").append(...findingsView(data.diagnosis));
byId("summary").append(...tableView(data.summary));
byId("by").addEventListener("change", showOrigins);
showOrigins();
if (data.graphs.length > 0) showGraphs();
else byId("picture").hidden = true;
