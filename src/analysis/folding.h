// Folds the repeated blocks of a graph, such as a model's layers, so that a picture shows each once.
#pragma once

#include <vector>

#include "analysis/profile.h"

namespace ctrace {

struct FoldedGraph {
  // A node of the picture.
  struct Item {
    std::vector<uint32_t> slots;  // the slots that it represents, in order
    uint32_t box;
    Nanoseconds time = 0;  // per replay, summed over the slots
    bool timed = false;
    bool critical = false;  // whether any slot is on the critical path
  };
  // A frame around items. The first is the whole graph.
  struct Box {
    uint32_t parent = kNone;
    size_t repeats = 1;
    uint32_t owner = kNone;  // for a nested graph: the item that holds it
    std::string label{};     // "x16", "body 0" or "child graph"
  };
  struct Edge {
    uint32_t from;
    uint32_t to;
    Dependency kind;  // its node is not set
    bool critical;
  };

  std::vector<Item> items;  // within a graph, in an order that its edges allow
  std::vector<Box> boxes;   // each after its parent
  std::vector<Edge> edges;  // without those that lead back to the next repeat
};

// Small graphs are never folded.
FoldedGraph fold(const Profile& profile, bool fold_repeats);

}  // namespace ctrace
