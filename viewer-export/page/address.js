// What the page shows is held in its address, after the #, so that reloading, sharing, Back and Forward work.
//
//   at: the section to scroll to     q: the search                by, row: the table of times, and its selected row
//   graph, replay, node: selections  open: the opened frames      sort.ID, rows.ID, toggled.ID: the state of a table
import { html } from "./elements.js";

let redraw;

export const currentView = () => new URLSearchParams(location.hash.slice(1));

// `draw` gets whether to scroll to the section in `at`. After Back and Forward, the browser restores the scroll.
export function followAddress(draw) {
  redraw = draw;
  addEventListener("hashchange", () => draw(false));
  draw(currentView().has("at"));
}

function changed(view, changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) view.delete(key);
    else view.set(key, value);
  }
  return `#${view}`;
}

// A value of null removes its key.
export function go(changes, { scroll = false, replace = false } = {}) {
  // In a notebook's frame, a relative address would be resolved against the notebook's.
  const address = location.href.split("#")[0] + changed(currentView(), changes);
  if (replace) location.replace(address);
  else if (address !== location.href) location.assign(address);
  redraw(scroll);
}

// Opened in a new tab, it shows its target alone; followed here, it keeps the rest of the view.
export function link(changes, text, { scroll = true, ...attributes } = {}) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes, { scroll });
  };
  return html("a", { href: changed(new URLSearchParams(), changes), onclick, ...attributes }, text);
}

// A list in one value of the address.
export const listIn = (text) => (text ? text.split("\n") : []);
export const toggledIn = (list, member) =>
  (list.includes(member) ? list.filter((one) => one !== member) : [...list, member]).join("\n");
