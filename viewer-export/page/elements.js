// Elements and numbers. The traced program's text enters the page only as text nodes.

// An attribute or child that is false, null or undefined is left out. "onclick" and the like are listeners.
function filled(element, attributes, children) {
  const isGiven = (value) => value !== false && value !== null && value !== undefined;
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isGiven(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(Number.POSITIVE_INFINITY)) if (isGiven(child)) element.append(child);
  return element;
}

export const byId = (id) => document.getElementById(id);
export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  filled(d3.create(`svg:${tag}`).node(), attributes, children);

export function fill(id, ...children) {
  byId(id).replaceChildren();
  filled(byId(id), {}, children);
}

export const heading = (text) => html("h2", { tabindex: -1 }, text);
export const note = (...children) => html("p", { class: "note" }, children);
export const classes = (...names) => names.filter(Boolean).join(" ");

// The analysis words its notes to follow a prefix in a terminal.
export function sentence(text) {
  const trimmed = text.trim();
  const capitalised = /^[a-z]+[ ,:;]/.test(trimmed) ? trimmed[0].toUpperCase() + trimmed.slice(1) : trimmed;
  return /[.?]$/.test(capitalised) ? capitalised : `${capitalised}.`;
}

export const numberText = (count) => count.toLocaleString("en");
export const countText = (count, noun, plural = `${noun}s`) =>
  `${numberText(count)} ${count === 1 ? noun : plural}`;
export const shareText = (share) => `${(100 * share).toFixed(1)}%`;

export function durationText(nanoseconds) {
  const [size, unit] = [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "us"],
  ].find(([least]) => Math.abs(nanoseconds) >= least) ?? [1, "ns"];
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}
