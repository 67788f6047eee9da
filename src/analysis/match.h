// Pairs the nodes of two graphs by structure and content, never by id or address.
#pragma once

#include <cstdint>
#include <vector>

#include "model/layout.h"

namespace ctrace {

// Hashes that describe a node, from the least specific to the most.
struct NodeKeys {
  uint64_t kind = 0;     // its type and function
  uint64_t content = 0;  // its parameters
  uint64_t source = 0;   // its source location, without line numbers
};

struct KeyedGraph {
  Precedence precedence;
  std::vector<NodeKeys> keys;  // by slot
};

// For each slot of `before`, its slot in `after` or kNone.
//
// Equal nodes are paired from the graphs' first and last nodes inwards, which no order of creation
// disturbs. What lies between several changes is then aligned in the order of creation, as the lines of
// two texts are. Last, a node takes the place of another that had the same neighbours.
std::vector<uint32_t> match_nodes(const KeyedGraph& before, const KeyedGraph& after);

uint64_t mix_hash(uint64_t hash, uint64_t value);

}  // namespace ctrace
