// The time of each replay against when it ran.
import { go, link } from "./address.js";
import { notesOf, reportTable } from "./coverage.js";
import { byId, countText, durationText, heading, html, note, numberText, svg } from "./elements.js";
import { toGraph } from "./links.js";
import { columnOf, data, graphIn } from "./recording.js";
import { columnFrom, hasValues, tableView } from "./table.js";

export function graphPicker(at, shown) {
  const onchange = ({ target }) => go({ ...toGraph(data.graphs[target.selectedIndex]), at });
  const options = data.graphs.map((graph) =>
    html("option", { selected: graph === shown }, `${graph.title}, graph ${graph.ids[0]}`),
  );
  return html(
    "label",
    { class: "picker" },
    "Graph ",
    html("select", { onchange, "data-key": `${at} picker` }, options),
  );
}

const replaysOf = (graph) =>
  graph.replays.points.map(([number, start, duration, sampled, step, stepTime]) => ({
    number,
    start,
    duration,
    sampled,
    step: step ?? undefined,
    stepTime: stepTime ?? undefined,
    ratio: duration / Math.max(graph.replays.median, 1),
  }));

// Sampling slows a replay, so those count only if there are no others.
function slowestOf(replays) {
  const undisturbed = replays.filter((replay) => !replay.sampled);
  return d3.sort(undisturbed.length > 0 ? undisturbed : replays, (replay) => -replay.duration).slice(0, 20);
}

const ratioText = (ratio) => `${ratio.toFixed(2)}x`;
const startText = (start) => `${(start / 1e9).toFixed(3)} s`;

function replayText({ number, start, duration, sampled, step, stepTime, ratio }) {
  const where =
    step === undefined
      ? "outside the program's steps"
      : `in step ${numberText(step)}, which took ${durationText(stepTime)}`;
  const slowed = sampled ? " It was sampled for per-node times, which slows a replay." : "";
  return `Replay ${numberText(number)} took ${durationText(duration)}, ${ratioText(ratio)} the median. It began ${startText(start)} into the run, ${where}.${slowed}`;
}

function plotView(graph, replays, selected, width) {
  const [height, left, right, top, bottom] = [260, 70, 24, 26, 40];
  const x = d3.scaleLinear(
    d3.extent(replays, (replay) => replay.start / 1e9),
    [left + 8, width - right],
  );
  const y = d3
    .scaleLinear([0, d3.max(replays, (replay) => replay.duration) || 1], [height - bottom, top])
    .nice(4);
  const at = (replay) => ({ cx: x(replay.start / 1e9), cy: y(replay.duration) });
  const axis = (transform, draw) =>
    d3
      .select(svg("g", { class: "axis", transform }))
      .call(draw)
      .node();
  const [slowest] = slowestOf(replays);
  const ring = svg("circle", { class: "ring", r: 7, visibility: "hidden" });
  const tip = html("div", { class: "tip", hidden: true });
  const nearest = (event) => {
    const [px, py] = d3.pointer(event, event.currentTarget);
    return d3.least(replays, (replay) => Math.hypot(at(replay).cx - px, at(replay).cy - py));
  };
  const hover = (replay) => {
    tip.hidden = replay === undefined;
    ring.setAttribute("visibility", tip.hidden ? "hidden" : "visible");
    if (tip.hidden) return;
    const { cx, cy } = at(replay);
    d3.select(ring).attr("cx", cx).attr("cy", cy);
    tip.textContent = replayText(replay);
    tip.style = `left: ${Math.max(0, Math.min(cx - 130, width - 280))}px; top: ${cy + 14}px`;
  };
  const select = (replay, replace) =>
    go({ at: "replays", graph: graph.key, replay: replay.number }, { replace });
  const onkeydown = (event) => {
    const position = replays.indexOf(selected);
    const next = { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: replays.length - 1 }[
      event.key
    ];
    if (next === undefined) return;
    event.preventDefault();
    select(replays[Math.max(0, Math.min(next, replays.length - 1))], true);
  };
  const isOnTheRight = at(slowest).cx > width / 2;
  const plot = svg(
    "svg",
    {
      width,
      height,
      tabindex: 0,
      role: "img",
      "aria-label": "Replay times. The arrow keys select a replay.",
      "data-key": "plot",
      onpointermove: (event) => hover(nearest(event)),
      onpointerleave: () => hover(undefined),
      onclick: (event) => select(nearest(event), false),
      onkeydown,
    },
    axis(
      `translate(${left} 0)`,
      d3
        .axisLeft(y)
        .ticks(4)
        .tickSize(left + right - width)
        .tickFormat(durationText),
    ),
    axis(`translate(0 ${height - bottom})`, d3.axisBottom(x).ticks(width / 110)),
    svg(
      "text",
      { x: width / 2, y: height - 6, "text-anchor": "middle" },
      "seconds since the start of the run",
    ),
    replays.map((replay) =>
      svg("circle", { class: replay.sampled ? "dot sampled" : "dot", r: 2.5, ...at(replay) }),
    ),
    svg(
      "text",
      { x: at(slowest).cx, y: at(slowest).cy - 11, "text-anchor": isOnTheRight ? "end" : "start" },
      `slowest: replay ${numberText(slowest.number)}`,
    ),
    selected && svg("circle", { class: "ring selected", r: 7, ...at(selected) }),
    ring,
  );
  return html("div", { class: "plot" }, plot, tip);
}

function slowestTable(graph, replays, selected) {
  const slowest = slowestOf(replays);
  const column = (...description) => columnFrom(slowest, ...description);
  const columns = [
    column(
      "replay",
      "Which launch of the executable graph it was, counted from 1.",
      (replay) => replay.number,
      {
        format: numberText,
        content: ({ number }) =>
          link({ at: "replays", graph: graph.key, replay: number }, numberText(number), {
            scroll: false,
            "data-key": `replay ${number}`,
          }),
      },
    ),
    column("time", "From its first node's start to its last node's end.", (replay) => replay.duration, {
      format: durationText,
    }),
    column("ratio", "Its time divided by the median replay's.", (replay) => replay.ratio, {
      format: ratioText,
    }),
    column("start", "When it began, since the start of the run.", (replay) => replay.start, {
      format: startText,
    }),
    column("step", "The step of the program that launched it.", (replay) => replay.step, {
      format: numberText,
    }),
    column("step time", "How long that whole step took.", (replay) => replay.stepTime, {
      format: durationText,
    }),
    column("sampled", "Whether it also got per-node times, which slows it.", (replay) =>
      replay.sampled ? "yes" : undefined,
    ),
  ];
  return tableView(
    "slowest",
    { columns: columns.filter(hasValues) },
    { first: 5, selected: slowest.indexOf(selected) },
  );
}

function graphReplays(graph, number) {
  const { launches, timed, median, bucket } = graph.replays;
  const replays = replaysOf(graph);
  const selected = replays.find((replay) => String(replay.number) === number);
  const missing =
    number !== null &&
    selected === undefined &&
    `Replay ${number} is not plotted: it has no time, or is not among those kept.`;
  const status = html(
    "p",
    { class: "verdict target", role: "status" },
    selected ? replayText(selected) : missing,
  );
  if (replays.length === 0)
    return [
      status,
      note(launches === 0 ? "This graph was never launched." : "No replay of this graph has a time."),
    ];
  return [
    note(
      `${countText(timed, "timed replay")} with a median of ${durationText(median)}. `,
      new Set(replays.map((replay) => replay.sampled)).size === 2 &&
        "Orange ones were sampled for per-node times, which slows them, so they do not count as the slowest. ",
      graph.executables > 1 &&
        `These are the replays of the busiest of its ${numberText(graph.executables)} executable graphs. `,
      bucket > 1 && `Of every ${numberText(bucket)} in a row, the fastest and the slowest are plotted. `,
      link(toGraph(graph), "See its nodes."),
    ),
    plotView(graph, replays, selected, byId("replays").clientWidth),
    status,
    html("h3", {}, "The slowest replays"),
    slowestTable(graph, replays, selected),
  ];
}

export function replaysView(view) {
  const graph = graphIn(view);
  const { summary } = data.summary.tables;
  return [
    heading("Replays"),
    reportTable("summary", "All graphs", summary),
    columnOf(summary, "alike") && note("A row that combines similar graphs links to the busiest of them."),
    notesOf(data.summary),
    data.ranks && [
      reportTable("ranks", "Ranks, the slowest first", data.ranks.tables.ranks),
      reportTable(
        "collectives",
        "Which rank the others wait for in collectives",
        data.ranks.tables.collectives,
      ),
      notesOf(data.ranks),
    ],
    graph &&
      html(
        "div",
        { id: "graph-replays" },
        graphPicker("replays", graph),
        graphReplays(graph, view.get("replay")),
      ),
  ];
}
