// A table that sorts both ways, explains its columns, and can be a tree.
//
// A column has `name`, `title`, `meaning`, `numeric`, and `cells`, each [text, value]. It may have `isShare`, and
// `content`, which gives what stands in a row's cell instead of its text.
import { currentView, go, listIn, toggledIn } from "./address.js";
import { classes, countText, html, note, numberText } from "./elements.js";
import { linked } from "./links.js";

const collator = new Intl.Collator("en", { numeric: true });

// Cells without a value come last either way.
function orderBy(column, descending) {
  return (a, b) => {
    const [first, second] = [column.cells[a][1], column.cells[b][1]];
    if (first === null || second === null) return (first === null) - (second === null);
    const order = column.numeric ? first - second : collator.compare(first, second);
    return descending ? -order : order;
  };
}

// `depths` are those of rows in depth-first order. The children of the top are at -1.
export function childRows(depths) {
  const children = new Map([[-1, []]]);
  const lineage = [];
  for (const [row, depth] of depths.entries()) {
    lineage.length = depth;
    children.get(lineage.at(-1) ?? -1).push(row);
    children.set(row, []);
    lineage.push(row);
  }
  return children;
}

export const holdsRow = (children, row, wanted) =>
  row === wanted || children.get(row).some((child) => holdsRow(children, child, wanted));

// A tree starts with its top levels open, as far as they are short, and with the way to the selected row.
function treeRows(id, { depths, keys }, order, selected) {
  const children = childRows(depths);
  const toggled = listIn(currentView().get(`toggled.${id}`));
  let openDepth = 1;
  while (openDepth < 4 && depths.filter((depth) => depth <= openDepth + 1).length <= 24) openDepth++;
  const below = (parent) =>
    children
      .get(parent)
      .toSorted(order)
      .flatMap((row) => {
        const isOpen =
          (depths[row] < openDepth || (row !== selected && holdsRow(children, row, selected))) !==
          toggled.includes(keys[row]);
        const button = html(
          "button",
          {
            class: "toggle",
            "data-key": `${id} toggle ${row}`,
            "aria-expanded": String(isOpen),
            "aria-label": `Modules in ${keys[row]}`,
            onclick: () => go({ [`toggled.${id}`]: toggledIn(toggled, keys[row]) }),
          },
          isOpen ? "▾" : "▸",
        );
        const indent = html(
          "span",
          { class: "indent", style: `width: ${depths[row] + 1.4}em` },
          children.get(row).length > 0 && button,
        );
        return [{ row, indent }, ...(isOpen ? below(row) : [])];
      });
  return below(-1);
}

function headerCell(id, column, sort) {
  const direction = [`${column.name} up`, `${column.name} down`].indexOf(sort);
  const next = (direction === -1 ? column.numeric : direction === 0) ? "down" : "up";
  return html(
    "th",
    { class: column.numeric && "numeric", "aria-sort": ["ascending", "descending"][direction] },
    html(
      "button",
      {
        title: column.meaning,
        "data-key": `${id} sort ${column.name}`,
        onclick: () => go({ [`sort.${id}`]: `${column.name} ${next}` }),
      },
      column.title,
    ),
  );
}

function bodyCell(column, row, indent) {
  const [text, value] = column.cells[row];
  return html(
    "td",
    {
      class: classes(column.numeric && "numeric", column.isShare && "share"),
      style: column.isShare && `--share: ${100 * value}%`,
      title: typeof value === "string" && value !== text && value,
    },
    indent,
    column.content?.(row) ?? (column.numeric ? text : linked(text)),
  );
}

function legend(columns) {
  const terms = columns.map((column) => [html("dt", {}, column.title), html("dd", {}, column.meaning)]);
  return html(
    "details",
    { class: "legend" },
    html("summary", {}, "What the columns mean"),
    html("dl", {}, terms),
  );
}

// `id` names its state in the address. It starts with `first` rows. `below` stands under the `selected` row.
export function tableView(id, { columns, leftOut = 0 }, { first = 10, tree, selected = -1, below } = {}) {
  const count = columns[0]?.cells.length ?? 0;
  if (count === 0) return [];
  const sort = currentView().get(`sort.${id}`);
  const sorted = columns.find(({ name }) => sort === `${name} up` || sort === `${name} down`);
  const order = sorted === undefined ? (a, b) => a - b : orderBy(sorted, sort.endsWith(" down"));
  const rows = tree
    ? treeRows(id, tree, order, selected)
    : d3
        .range(count)
        .sort(order)
        .map((row) => ({ row }));
  const most = Math.max(
    Number(currentView().get(`rows.${id}`)) || first,
    rows.findIndex(({ row }) => row === selected) + 1,
  );
  const body = rows.slice(0, most).map(({ row, indent }) => [
    html(
      "tr",
      { class: row === selected && "selected" },
      columns.map((column, at) => bodyCell(column, row, at === 0 && indent)),
    ),
    row === selected &&
      below &&
      html("tr", { class: "below" }, html("td", { colspan: columns.length }, html("div", {}, below))),
  ]);
  const header = html(
    "tr",
    {},
    columns.map((column) => headerCell(id, column, sort)),
  );
  const more = html(
    "button",
    { "data-key": `${id} more`, onclick: () => go({ [`rows.${id}`]: most + 100 }) },
    `Show more (${numberText(most)} of ${numberText(rows.length)})`,
  );
  return html(
    "div",
    { class: "table", "data-table": id },
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, header), html("tbody", {}, body))),
    html("div", { class: "foot" }, rows.length > most && more, legend(columns)),
    leftOut > 0 &&
      note(`This page leaves out ${countText(leftOut, "row")}; \`cupti-trace report\` prints them all.`),
  );
}

// A column of `things`, for a table that the page works out itself. `of` gives a cell's value, or undefined.
export function columnFrom(things, title, meaning, of, { format, content, isShare } = {}) {
  const cells = things.map((thing) => {
    const value = of(thing);
    return value === undefined ? ["-", null] : [format?.(value) ?? value, value];
  });
  const numeric = format !== undefined;
  return {
    name: title,
    title,
    meaning,
    numeric,
    isShare,
    cells,
    content: content && ((row) => content(things[row])),
  };
}

export const hasValues = (column) => column.cells.some(([, value]) => value !== null);
