// Draws the view that the address holds.
import { currentView, followAddress, go, link } from "./address.js";
import { coverageView } from "./coverage.js";
import { detailsView } from "./details.js";
import { Drawing } from "./drawing.js";
import { byId, fill } from "./elements.js";
import { adviceView, findingsView, runView } from "./findings.js";
import { graphHeadingView, nodeIn, openPartsIn } from "./graph.js";
import { data, graphIn, nodesOf } from "./recording.js";
import { replaysView } from "./replays.js";
import { nodeMatcher, queryIn, searchView } from "./search.js";
import { timeView } from "./time.js";

let drawing;

function pictureView(view) {
  const graph = graphIn(view);
  drawing =
    graph && nodesOf(graph).length > 0
      ? new Drawing(graph, openPartsIn(view), byId("picture").clientWidth)
      : undefined;
  byId("details").hidden = drawing === undefined;
  return drawing?.view;
}

function closeDetails() {
  document.querySelector("#drawing .selected")?.focus({ preventScroll: true });
  go({ node: null, open: openPartsIn(currentView()).join("\n") });
}

// Each element with what fills it, and with what else of the view it depends on than the state of its tables.
const PANELS = [
  ["search", searchView, (view) => [queryIn(view)]],
  ["run", runView],
  ["findings", findingsView],
  ["advice", adviceView],
  ["coverage", coverageView],
  ["time", timeView, (view) => [view.get("by"), view.get("row")]],
  ["replays", replaysView, (view) => [graphIn(view)?.key, view.get("replay"), byId("replays").clientWidth]],
  ["graph-heading", graphHeadingView, (view) => [graphIn(view)?.key]],
  ["picture", pictureView, (view) => [graphIn(view)?.key, openPartsIn(view), byId("picture").clientWidth]],
  [
    "details",
    (view) => detailsView(nodeIn(view), closeDetails),
    (view) => [graphIn(view)?.key, view.get("node")],
  ],
];
const drawn = new Map();

const tableState = (id, view) =>
  [...byId(id).querySelectorAll("[data-table]")].map(({ dataset }) =>
    ["sort", "rows", "toggled"].map((key) => view.get(`${key}.${dataset.table}`)),
  );
const withKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

// What the reader has opened or scrolled sideways stays so, while the panel shows the same thing.
function redrawPanel(view, [id, fillWith, inputsOf = () => []]) {
  const inputs = JSON.stringify(inputsOf(view));
  const before = drawn.get(id);
  if (before?.inputs === inputs && before.tables === JSON.stringify(tableState(id, view))) return;
  const opened = [...byId(id).querySelectorAll("details[open][data-key]")].map(({ dataset }) => dataset.key);
  const scrollers = () => [...byId(id).querySelectorAll(".scroll")];
  const scrolled = scrollers().map((one) => one.scrollLeft);
  fill(id, fillWith(view));
  for (const key of opened) withKey(key)?.toggleAttribute("open", true);
  if (before?.inputs === inputs) for (const [at, one] of scrollers().entries()) one.scrollLeft = scrolled[at];
  else byId(id).scrollTop = 0;
  drawn.set(id, { inputs, tables: JSON.stringify(tableState(id, view)) });
}

const SECTIONS = {
  findings: "Findings",
  advice: "Advice",
  coverage: "Coverage",
  time: "Time",
  replays: "Replays",
  graph: "Graph",
};
const SELECTIONS = {
  time: "#time tr.selected a",
  replays: "#graph-replays select",
  graph: "#drawing .selected",
};

function scrollToTarget(view) {
  const at = view.get("at");
  if (at !== "search" && !Object.hasOwn(SECTIONS, at)) return;
  const hasSelection = { time: view.has("row"), replays: view.has("graph"), graph: view.has("node") }[at];
  const selection = hasSelection ? document.querySelector(SELECTIONS[at]) : null;
  const target = selection ?? byId(at).querySelector("h2");
  target?.focus({ preventScroll: true });
  if (at !== "search")
    target?.scrollIntoView({ block: selection === null || at === "replays" ? "start" : "center" });
}

function draw(scroll) {
  const view = currentView();
  const focused = document.activeElement?.dataset?.key;
  const top = focused && document.activeElement.getBoundingClientRect().top;
  byId("search").hidden = queryIn(view) === "" || view.get("at") !== "search";
  if (byId("query").value !== (view.get("q") ?? "")) byId("query").value = view.get("q") ?? "";
  for (const panel of PANELS) redrawPanel(view, panel);
  byId("details").classList.toggle("filled", nodeIn(view) !== undefined);
  drawing?.mark(nodeIn(view), nodeMatcher(queryIn(view)));
  const successor = focused && withKey(focused);
  if (scroll) scrollToTarget(view);
  else if (successor && successor !== document.activeElement) {
    scrollBy(0, successor.getBoundingClientRect().top - top);
    successor.focus({ preventScroll: true });
  }
}

function sectionLink([at, title]) {
  const count = { findings: data.diagnosis.findings.length, advice: data.advice.advice.length }[at];
  return link({ at }, count > 0 ? `${title} (${count})` : title);
}

document.title = `${data.title} - cupti-trace`;
fill("sections", Object.entries(SECTIONS).map(sectionLink));
const isSearching = () => currentView().get("at") === "search";
byId("query").addEventListener("input", ({ target }) =>
  go({ at: "search", q: target.value || null, "rows.found": null }, { replace: isSearching() }),
);
// The results lie over the page, so they go when the reader turns to it.
const closeSearch = () => isSearching() && go({ at: null }, { replace: true });
for (const type of ["focusin", "pointerdown"])
  document.querySelector("main").addEventListener(type, closeSearch);
addEventListener("keydown", ({ key }) => key === "Escape" && closeSearch());
byId("query").addEventListener(
  "keydown",
  ({ key }) => key === "Enter" && go({ at: "search" }, { scroll: true }),
);
addEventListener("resize", () => draw(false));
followAddress(draw);
