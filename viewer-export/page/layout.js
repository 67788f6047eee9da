// Chooses what of a graph is drawn, and has dagre place it.

const MOST_ITEMS = 300;
const MOST_STRETCHES = 60;
const ITEM_SIZE = { width: 440, height: 46 };

const boxesAround = (graph, box) =>
  box === null ? [] : [box, ...boxesAround(graph, graph.boxes[box].parent)];

// Laying out thousands of nodes takes too long, and nobody can read them. So a large graph is cut into stretches,
// and only those around the item in focus are open. A part is an item or a closed stretch.
function partsOf(graph, first, end, focus) {
  if (end - first <= MOST_ITEMS) {
    return graph.items
      .slice(first, end)
      .map((item, offset) => ({ first: first + offset, end: first + offset + 1, box: item.box }));
  }
  const size = Math.max(Math.ceil((end - first) / MOST_STRETCHES), 50);
  const parts = [];
  for (let from = first; from < end; from += size) {
    const to = Math.min(from + size, end);
    if ((focus >= from && focus < to) || to - from === 1) {
      parts.push(...partsOf(graph, from, to, focus));
    } else {
      const aroundLast = boxesAround(graph, graph.items[to - 1].box);
      const box = boxesAround(graph, graph.items[from].box).find((one) => aroundLast.includes(one));
      parts.push({ first: from, end: to, box });
    }
  }
  return parts;
}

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

function edgesBetween(graph, parts) {
  const partOf = new Array(graph.items.length);
  for (const [index, part] of parts.entries()) partOf.fill(index, part.first, part.end);
  const firstIn = new Map();
  for (const [index, item] of graph.items.entries()) {
    for (const box of boxesAround(graph, item.box)) if (!firstIn.has(box)) firstIn.set(box, index);
  }
  const holds = [...firstIn]
    .filter(([box]) => graph.boxes[box].owner !== null)
    .map(([box, to]) => ({
      from: graph.boxes[box].owner,
      to,
      critical: false,
      label: graph.boxes[box].label,
    }));
  const edges = new Map();
  for (const edge of [...graph.edges, ...holds]) {
    const [from, to] = [partOf[edge.from], partOf[edge.to]];
    const known = edges.get(from * parts.length + to);
    if (from !== to)
      edges.set(from * parts.length + to, {
        from,
        to,
        label: edge.label,
        critical: edge.critical || known?.critical,
      });
  }
  return [...edges.values()];
}

export function layOut(graph, focus) {
  const parts = partsOf(graph, 0, graph.items.length, focus);
  const all = edgesBetween(graph, parts);
  const crowded = all.reduce((sum, edge) => sum + Math.abs(edge.to - edge.from), 0) > 5000;
  const edges = crowded ? withoutImplied(all, parts.length) : all;

  const placed = new globalThis.dagre.graphlib.Graph({ compound: true });
  const boxes = new Set(parts.flatMap((part) => boxesAround(graph, part.box)));
  boxes.delete(0);
  // Boxes make dagre put more ranks between nodes.
  placed.setGraph({ ranksep: boxes.size === 0 ? 20 : 7, nodesep: 24, marginx: 16, marginy: 16 });
  const put = (name, size, box) => {
    placed.setNode(name, size);
    if (box !== 0) placed.setParent(name, `box ${box}`);
  };
  for (const box of [...boxes].sort((a, b) => a - b)) put(`box ${box}`, {}, graph.boxes[box].parent);
  for (const [index, part] of parts.entries()) put(`part ${index}`, { ...ITEM_SIZE }, part.box);
  for (const edge of edges)
    placed.setEdge(`part ${edge.from}`, `part ${edge.to}`, { weight: edge.critical ? 4 : 1 });
  if (parts.length > 0) globalThis.dagre.layout(placed);
  return {
    width: placed.graph().width ?? 1,
    height: placed.graph().height ?? 1,
    parts: parts.map((part, index) => ({ ...part, ...placed.node(`part ${index}`) })),
    boxes: [...boxes].map((box) => ({ ...placed.node(`box ${box}`), label: graph.boxes[box].label })),
    edges: edges.map((edge) => ({
      ...edge,
      points: placed.edge(`part ${edge.from}`, `part ${edge.to}`).points,
    })),
    edgesLeftOut: all.length - edges.length,
  };
}
