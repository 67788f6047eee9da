// The time of each replay against when it ran.
import { durationText, note, svg } from "./common.js";

export function chartView(points) {
  if (points.length === 0) return [note("No replay of this graph was timed.")];
  const [width, height, left, bottom, top] = [640, 280, 64, 24, 10];
  const first = Math.min(...points.map(([start]) => start));
  const span = Math.max(...points.map(([start]) => start - first), 1);
  const most = Math.max(...points.map(([, duration]) => duration), 1) * 1.05;
  const x = (time) => left + ((width - left - 40) * time) / span;
  const y = (duration) => height - bottom - ((height - bottom - top) * duration) / most;
  const axes = [0, 0.25, 0.5, 0.75, 1].flatMap((part) => [
    svg("line", { class: "grid", x1: x(0), x2: x(span), y1: y(part * most), y2: y(part * most) }),
    svg(
      "text",
      { class: "axis", x: left - 6, y: y(part * most) + 4, "text-anchor": "end" },
      durationText(part * most),
    ),
    svg(
      "text",
      { class: "axis", x: x(part * span), y: height - 6, "text-anchor": "middle" },
      durationText(part * span),
    ),
  ]);
  const dots = points.map(([start, duration, sampled]) =>
    svg(
      "circle",
      { class: sampled ? "sampled" : "whole", cx: x(start - first), cy: y(duration), r: sampled ? 3 : 2 },
      svg("title", {}, `${durationText(duration)}, ${durationText(start)} into the run`),
    ),
  );
  return [
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Replay times" }, axes, dots),
    note(
      "Of the graph chosen above, from its first replay. Red replays were timed by node, which stretches them.",
    ),
  ];
}
