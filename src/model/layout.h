// A graph and all that is nested in it, frozen at one moment, as flat lists.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/graph.h"

namespace ctrace {

struct Layout {
  // One place for a node. A graph that is embedded twice has two slots for each of its nodes.
  struct Slot {
    SharedNode node;
    uint32_t scope = 0;
    std::vector<uint32_t> after;   // the slots of node->dependencies, in their order
    std::vector<uint32_t> bodies;  // the scopes nested in it
  };
  // One graph: the first is the outermost.
  struct Scope {
    GraphId graph{};
    uint32_t parent = kNone;  // a slot
    std::vector<uint32_t> slots;
  };

  std::vector<Slot> slots;
  std::vector<Scope> scopes;

  [[nodiscard]] uint32_t parent_of(uint32_t slot) const { return scopes[slots[slot].scope].parent; }
  // The outermost conditional node that the slot lies in, or kNone.
  [[nodiscard]] uint32_t conditional_around(uint32_t slot) const;
  // Node indices from the outermost graph inwards: "3/0" in a child graph, "3.1/0" in body 1 of a
  // conditional.
  [[nodiscard]] std::string path_of(uint32_t slot) const;
  // 0 if no node has the handle.
  [[nodiscard]] NodeId node_with_handle(Address handle) const;
};

Layout freeze(const Graphs& graphs, GraphId graph);

// The order in which slots run, with nesting spelled out: a nested graph's first nodes wait for what their
// parent waits for, and the parent ends with its graphs' last nodes.
struct Precedence {
  struct Edge {
    uint32_t slot;
    bool programmatic;  // the later node may start before the earlier one ends
  };
  std::vector<std::vector<Edge>> before;  // by slot
  std::vector<uint32_t> order;            // topological; the slots on or behind a cycle are missing
};
Precedence precedence_of(const Layout& layout);

// Pairs the slots of two scopes, and of all nested in them, as cuGraphExecUpdate does: last nodes in the
// order in which they became last, then each pair's dependencies in theirs. Nothing if the shapes differ.
using SlotPairs = std::vector<std::pair<uint32_t, uint32_t>>;
std::optional<SlotPairs> pair_for_update(const Layout& older, uint32_t older_scope, const Layout& newer);

}  // namespace ctrace
