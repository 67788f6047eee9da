// Distinguishes captures from the same source line by the variables of the user's Python frames.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

struct TellingVariables {
  std::string function;             // that has the first of them; empty if it has no name of its own
  std::vector<std::string> values;  // for each graph: "n=8, layer=2", or all empty
};

// Integer arguments come first, then other integers, and tensors' shapes only if no integer differs.
// torch.compile captures a graph for each shape, so for its graphs the shapes come first.
TellingVariables telling_variables(const Process& process, std::span<const Graph* const> siblings);

}  // namespace ctrace
