// The size that each graph was captured for, and the size that each step had.
#pragma once

#include "analysis/advice/advisor.h"

namespace ctrace {

struct BatchSizes {
  std::string variable;                            // differs between the captures: "num_tokens"
  std::map<uint64_t, const StepKind*> graphs;      // by the size that they were captured for
  std::unordered_map<const Step*, uint64_t> real;  // where it is known
  std::string basis;                               // a line of evidence: how the real sizes are known
};

// Empty unless the captures' frames give two sizes or more.
BatchSizes batch_sizes(const Advisor& advisor);

// Replaces the real sizes with those of a variable in the frames of sampled launches, if a suitable one
// exists.
void read_sizes_from_frames(const Advisor& advisor, BatchSizes& sizes);

inline constexpr size_t kMostSizesNamed = 6;
// "12, 30, 48": the few sizes with the most weight, in ascending order.
std::string sizes_text(const std::map<uint64_t, double>& weights);

}  // namespace ctrace
