// Finds the words in a node's parameters that are addresses it really uses. PyTorch passes partly initialised
// structs, whose unused words may hold addresses of earlier tensors.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

enum class Access : uint8_t { kUses, kReads, kWrites };

struct NodePointer : PointerField {
  bool is_trusted = true;  // false for a word in a struct whose layout is unknown
  Access access = Access::kUses;
};

// Whether it is a kernel of cuBLAS, cuDNN or the like.
bool is_of_a_library(std::string_view kernel);

// Leaves out the words that are known to be unused.
std::vector<NodePointer> node_pointers(const Process& process, const Node& node);

}  // namespace ctrace
