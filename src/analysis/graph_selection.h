// What `--graph` stands for.
#pragma once

#include <string>
#include <vector>

#include "model/trace.h"

namespace ctrace {

struct SelectedGraph {
  const Process* process;
  GraphId graph;
};

// `selector` is ID, RANK:ID, or a shell pattern for a part of a label; empty for all outermost graphs. A
// process without a rank goes by its position in the trace. Throws, listing the choices, if nothing matches.
std::vector<SelectedGraph> select_graphs(const Trace& trace, const std::string& selector);

}  // namespace ctrace
