// Resolves the argument of `--graph`.
#pragma once

#include <string>
#include <vector>

#include "model/trace.h"

namespace ctrace {

struct SelectedGraph {
  const Process* process;
  GraphId graph;
};

// A rank's child processes inherit its rank, so they are distinguished by process id.
bool shares_its_rank(const Trace& trace, const Process& process);

// `selector` is ID, RANK:ID, RANK.PID:ID, or a shell pattern for a part of a label; empty for all outermost
// graphs. A process without a rank goes by its position in the trace. Throws, listing the choices, if nothing
// matches.
std::vector<SelectedGraph> select_graphs(const Trace& trace, const std::string& selector);

}  // namespace ctrace
