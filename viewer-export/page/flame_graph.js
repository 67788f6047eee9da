// The tree of modules, each as wide as its share of the time.
import { link } from "./address.js";
import { classes, html, note, shareText } from "./elements.js";
import { toRow } from "./links.js";
import { columnOf, valuesOf } from "./recording.js";
import { childRows, holdsRow } from "./table.js";

const NARROWEST = 0.003;

// The selected module and those around it take the whole width.
export function flameGraph(table, selected) {
  const [paths, depths, types] = ["origin", "depth", "class"].map((name) => valuesOf(table, name));
  const shares = valuesOf(table, columnOf(table, "overall") ? "overall" : "share");
  const children = childRows(depths);
  const hue = d3.scaleOrdinal([25, 205, 145, 285, 50, 345, 175, 240]);
  const bars = [];
  let levels = 0;
  const addBelow = (parent, left, width) => {
    const rows = children.get(parent);
    const zoomed =
      parent === selected
        ? undefined
        : rows.find((row) => holdsRow(children, row, selected) && children.get(row).length > 0);
    const whole = Math.max(
      shares[parent] ?? 0,
      d3.sum(rows, (row) => shares[row]),
    );
    let start = left;
    for (const row of zoomed === undefined ? rows : [zoomed]) {
      const own = zoomed === undefined ? (width * shares[row]) / whole : width;
      if (own >= NARROWEST) {
        const name = paths[row].match(/[^.]*(\.\d+)*$/)[0];
        bars.push(
          link(toRow("module", paths[row]), `${name} ${shareText(shares[row])}`, {
            scroll: false,
            tabindex: -1,
            class: classes("bar", row === selected && "selected"),
            title: `${paths[row]}${types[row] ? ` (${types[row]})` : ""}: ${shareText(shares[row])} of the GPU time`,
            style: `left: ${100 * start}%; width: ${100 * own}%; --level: ${depths[row]}; --hue: ${hue(types[row])}`,
          }),
        );
        levels = Math.max(levels, depths[row] + 1);
        addBelow(row, start, own);
      }
      start += own;
    }
  };
  addBelow(-1, 0, 1);
  return [
    html("div", { class: "flame", style: `--levels: ${levels}` }, bars),
    note(
      "Each layer is as wide as its GPU time, and lies under the layer that contains it. Layers of one class have one colour. ",
      selected === -1
        ? "Click a layer to zoom in."
        : link(toRow("module", null), "Show all layers.", { scroll: false }),
    ),
  ];
}
