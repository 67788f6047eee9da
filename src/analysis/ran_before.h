// The edges of a graph as they appear between the work of one replay.
#pragma once

#include <vector>

#include "model/layout.h"

namespace ctrace {

// For each slot that ran, the slots that ran and that it waited for: directly, or through nodes that gave no
// work of their own (empty, host, disabled, child). Such a node passes on at most kWidestPassage of them.
inline constexpr size_t kWidestPassage = 16;
std::vector<std::vector<Precedence::Edge>> ran_before(const Precedence& precedence,
                                                      const std::vector<bool>& ran);

}  // namespace ctrace
