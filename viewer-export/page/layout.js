// Places the parts of a graph. Each frame's inside is laid out by dagre on its own, so no edge crosses a title.

export const CARD_HEIGHT = 52;
export const FRAME_TITLE = 26;
const FRAME_PADDING = 10;
const CARD_WIDTHS = [440, 290, 240];

// Edges that others imply say nothing about order, and where there are many they make the layout slow.
function withoutImplied(edges, count) {
  const reach = new Array(count).fill(0n);
  const kept = [];
  for (const edge of edges.sort((a, b) => b.from - a.from || a.to - b.to)) {
    if (!edge.critical && (reach[edge.from] >> BigInt(edge.to)) & 1n) continue;
    reach[edge.from] |= reach[edge.to] | (1n << BigInt(edge.to));
    kept.push(edge);
  }
  return kept;
}

// Parts are in an order that their edges allow, so an edge that leads back goes to a folded block's next repeat,
// unless the graph has a cycle.
function edgesBetween(parts) {
  const positions = new Map(parts.flatMap((part, position) => part.nodes.map((node) => [node, position])));
  const edges = new Map();
  for (const [node, to] of positions) {
    for (const { node: earlier, critical, label } of node.before) {
      const from = positions.get(earlier);
      if (from === undefined || from === to || (from > to && node.repeats.length > 1)) continue;
      const key = from * parts.length + to;
      edges.set(key, { from, to, label, critical: critical || edges.get(key)?.critical });
    }
  }
  return [...edges.values()];
}

function arranged(sized, edges, rankdir) {
  const placed = new dagre.graphlib.Graph().setGraph({
    rankdir,
    ranksep: rankdir === "TB" ? 20 : 48,
    nodesep: 14,
    edgesep: 8,
  });
  for (const [position, { width, height }] of sized.entries()) placed.setNode(position, { width, height });
  for (const edge of edges) placed.setEdge(edge.from, edge.to, { weight: edge.critical ? 4 : 1 });
  dagre.layout(placed);
  return {
    width: placed.graph().width,
    height: placed.graph().height,
    parts: sized.map((one, position) => {
      const { x, y } = placed.node(position);
      return { ...one, x: x - one.width / 2, y: y - one.height / 2 };
    }),
    edges: edges.map((edge) => ({ ...edge, points: placed.edge(edge.from, edge.to).points })),
  };
}

function sizeOf(part, open, room, widest) {
  const isOpen = open.includes(part.id);
  const isCard =
    part.kind === "node" ? part.size === 1 : !isOpen && (part.kind === "repeat" || part.kind === "group");
  const cardWidth = Math.max(CARD_WIDTHS.at(-1), Math.min(room, widest));
  if (isCard) return { part, isOpen, width: cardWidth, height: CARD_HEIGHT };
  const inner = layOutParts(part.inside(isOpen), open, room - 2 * FRAME_PADDING, widest);
  const width = Math.max(inner.width + 2 * FRAME_PADDING, cardWidth);
  const top = (part.kind === "node" ? CARD_HEIGHT : FRAME_TITLE) + FRAME_PADDING;
  return {
    part,
    isOpen,
    width,
    height: top + inner.height + FRAME_PADDING,
    inner: { ...inner, x: (width - inner.width) / 2, y: top },
  };
}

// The page scrolls down, so height is free. Many parallel branches that do not fit in `room` run left to right.
function layOutParts(parts, open, room, widest) {
  if (parts.length === 0) return { width: 0, height: 0, parts: [], edges: [], edgesLeftOut: 0 };
  const sized = parts.map((part) => sizeOf(part, open, room, widest));
  const all = edgesBetween(parts);
  const isCrowded = d3.sum(all, (edge) => Math.abs(edge.to - edge.from)) > 2500;
  const edges = isCrowded ? withoutImplied(all, parts.length) : all;
  const down = arranged(sized, edges, "TB");
  const across = down.width > 1.25 * room && parts.length > 1 ? arranged(sized, edges, "LR") : down;
  const edgesLeftOut = all.length - edges.length + d3.sum(sized, ({ inner }) => inner?.edgesLeftOut);
  return { ...(across.width < down.width ? across : down), edgesLeftOut };
}

// With the widest cards that let it fit in `room`.
export function layOut(parts, open, room) {
  let layout;
  for (const widest of CARD_WIDTHS) {
    layout = layOutParts(parts, open, room, widest);
    if (layout.width <= 1.1 * room) break;
  }
  return layout;
}
