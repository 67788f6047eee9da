// What stands in the picture of a graph, as a tree of parts. Each has its `kind`, all `nodes` in it, and `inside()`.
//
//   node     one node, or within a folded block the same node of every repeat (`members`); its bodies are inside it
//   body     a child graph, or a body of a conditional node
//   block    a run of repeats. Folded, it holds one repeat with the times of all; opened, each repeat
//   repeat   one of them, which can be opened
//   group    consecutive parts of a sequence that is too long to read, which can be opened
import { contentsOf } from "./recording.js";

const MOST_PARTS = 60;
const MOST_GROUPS = 20;
const SMALLEST_GROUP = 16;

// By box: its items and the boxes of blocks, in order. An item gets the boxes of its `bodies`.
function boxContents({ items, boxes }) {
  const contents = boxes.map(() => []);
  const enter = (box) => {
    const { parent, owner } = boxes[box];
    if (contents[box].length > 0 || parent === null || owner !== null) return;
    enter(parent);
    contents[parent].push({ box });
  };
  for (const item of items) {
    enter(item.box);
    item.bodies = [];
    contents[item.box].push({ item });
  }
  for (const [box, { owner }] of boxes.entries()) if (owner !== null) items[owner].bodies.push(box);
  return contents;
}

function partAround(kind, parts, more) {
  const nodes = [...(more.members ?? []), ...parts.flatMap((part) => part.nodes)];
  const id = `${kind[0]}${nodes[0]?.slot}-${nodes.length}`;
  const size = 1 + d3.sum(parts, (part) => part.size);
  return { kind, id, nodes, size, inside: () => grouped(parts), ...more };
}

function grouped(parts) {
  const total = d3.sum(parts, (part) => part.size);
  if (total <= MOST_PARTS) return parts;
  const size = Math.max(total / MOST_GROUPS, SMALLEST_GROUP);
  const runs = [];
  let filled = size;
  for (const part of parts) {
    if (filled + part.size > size) {
      runs.push([]);
      filled = 0;
    }
    runs.at(-1).push(part);
    filled += part.size;
  }
  const largest = d3.greatest(parts, (part) => part.size);
  const staysOpen = (run) => run.length === 1 && (run[0].size < SMALLEST_GROUP || run[0] === largest);
  return runs.map((run) => (staysOpen(run) ? run[0] : partAround("group", run, { size: 1 })));
}

function bodyTitle(owner, body) {
  if (owner.name === "while") return "loop body: runs again while the condition is true";
  if (owner.name === "if")
    return body === 0 ? "runs if the condition is true" : "runs if the condition is false";
  return owner.name === "switch" ? `case ${body}` : "child graph";
}

// An item's nodes are in the order of the repeats around it. `instances` are positions in that list.
function partsIn(graph, box, instances) {
  const { boxes, contents } = graph;
  return contents[box].map(({ item, box: block }) => {
    if (item !== undefined) {
      const members = instances.map((instance) => item.nodes[instance]);
      const bodies = item.bodies.map((body, at) =>
        partAround("body", partsIn(graph, body, instances), {
          title: bodyTitle(members[0], at),
        }),
      );
      return partAround("node", bodies, { members });
    }
    const { repeats } = boxes[block];
    const repeatsOf = (numbers) =>
      partsIn(
        graph,
        block,
        instances.flatMap((instance) => numbers.map((number) => instance * repeats + number)),
      );
    const each = () =>
      d3.range(repeats).map((number) => {
        const parts = repeatsOf([number]);
        return parts.length === 1 && parts[0].size === 1
          ? parts[0]
          : partAround("repeat", parts, { size: 1, number, repeats });
      });
    const folded = repeatsOf(d3.range(repeats));
    return partAround("block", folded, { repeats, inside: (isOpen) => grouped(isOpen ? each() : folded) });
  });
}

export function topParts(graph) {
  const contents = contentsOf(graph);
  contents.contents ??= boxContents(contents);
  contents.top ??= grouped(partsIn(contents, 0, [0]));
  return contents.top;
}

export const canOpen = (part) => part.kind !== "node" && part.kind !== "body";

// The ids of the parts that must be open for the node to be drawn on its own.
export function partsToOpen(parts, node) {
  const part = parts.find(({ nodes }) => nodes.includes(node));
  if (part === undefined || part.members?.includes(node)) return [];
  return [...(canOpen(part) ? [part.id] : []), ...partsToOpen(part.inside(true), node)];
}
