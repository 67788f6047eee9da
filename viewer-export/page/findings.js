// What is wrong, and what to change: the run's heading, findings and advice.
import { countText, heading, html, note, sentence } from "./elements.js";
import { layerLink, linked, nodesNamedIn } from "./links.js";
import { data } from "./recording.js";

const listOf = (title, lines) =>
  lines.length > 0 && [
    html("h3", {}, title),
    html(
      "ul",
      {},
      lines.map((line) => html("li", {}, linked(sentence(line)))),
    ),
  ];

export function runView() {
  const [what, ...facts] = data.overview;
  return [
    html("h1", {}, data.title),
    note(what),
    note(facts.map(sentence).join(" ")),
    data.losses.length > 0 &&
      html("div", { class: "card warning" }, listOf("About this recording", data.losses)),
  ];
}

export const sourceView = (place, source) =>
  html("div", { class: "source" }, html("div", {}, linked(place)), source && html("pre", {}, source.trim()));

function card(kind, { id, message, place, evidence }, facts, remedies) {
  const process = data.processes[place.process];
  return html(
    "article",
    { class: `card ${kind}` },
    html(
      "h3",
      {},
      html("span", { class: "tag" }, `${kind}: ${id}`),
      " ",
      linked(sentence(message), place.process),
    ),
    place.text && sourceView(place.text, place.source),
    html(
      "ul",
      {},
      [
        ...evidence.map((line) => linked(line, place.process)),
        ...facts,
        process && `these details are from ${process}`,
      ]
        .filter(Boolean)
        .map((line) => html("li", {}, line)),
    ),
    remedies.map(([title, text]) => html("p", {}, html("b", {}, `${title}: `), linked(text, place.process))),
  );
}

function findingCard(finding) {
  const { count, processes, culprit } = finding;
  const spread = processes.length > 1 ? ` in ${countText(processes.length, "process", "processes")}` : "";
  const facts = [
    culprit.module && ["the call was in layer ", layerLink(culprit.module)],
    count > 1 && `it happened ${countText(count, "time")}${spread}`,
  ];
  const view = card(finding.severity, finding, facts, [["Help", finding.help]]);
  if (culprit.stack.length > 0) view.append(stackView(culprit.stack));
  return view;
}

export const stackView = (frames, isOpen = false) =>
  html(
    "details",
    { open: isOpen },
    html("summary", {}, "Call stack, innermost first"),
    html(
      "ol",
      { class: "stack" },
      frames.map((frame) => html("li", {}, linked(frame))),
    ),
  );

function someCards(cards, noun) {
  const MOST = 5;
  const rest = cards.slice(MOST);
  return [
    cards.slice(0, MOST),
    rest.length > 0 && html("details", {}, html("summary", {}, countText(rest.length, `more ${noun}`)), rest),
  ];
}

export function findingsView() {
  const {
    findings,
    incomplete,
    checked,
    "other failures": failures,
    "not checked": unchecked,
  } = data.diagnosis;
  const scope = `${countText(checked.graphs, "graph")} and ${countText(checked.launches, "launch", "launches")}`;
  const verdict =
    incomplete.length > 0 ? "No verdict: the recording is incomplete." : `No findings in ${scope}.`;
  return [
    heading("What is wrong"),
    findings.length === 0 && html("p", { class: "verdict" }, verdict),
    someCards(findings.map(findingCard), "finding"),
    listOf(
      "Failed calls that no finding explains",
      failures.map(({ message, count }) => `${message} (${countText(count, "time")})`),
    ),
    listOf("Why the recording is incomplete", incomplete),
    listOf("Not checked", unchecked),
  ];
}

export function adviceView() {
  const { advice, "not judged": unjudged } = data.advice;
  const cards = advice.map((one) =>
    card(
      "advice",
      one,
      [one.processes > 1 && `it applies to ${one.processes} processes`],
      [
        ["Change", one.change],
        ["Predicted gain", one.gain],
      ],
    ),
  );
  return [
    heading("What to change for speed"),
    advice.length === 0 &&
      html("p", { class: "verdict" }, unjudged.length === 0 ? "Nothing worth changing." : "No advice."),
    someCards(cards, "suggestion"),
    advice.length > 0 && note("Each gain is a prediction for that change alone, in a run without tracing."),
    listOf("Caveats", unjudged),
  ];
}

let findingsByNode;

export function findingsAbout(node) {
  findingsByNode ??= d3.rollup(
    data.diagnosis.findings.flatMap((finding) =>
      nodesNamedIn([finding.message, ...finding.evidence].join("\n"), finding.place.process).map((named) => ({
        named,
        finding,
      })),
    ),
    (pairs) => [...new Set(pairs.map(({ finding }) => finding))],
    ({ named }) => named,
  );
  return findingsByNode.get(node) ?? [];
}
