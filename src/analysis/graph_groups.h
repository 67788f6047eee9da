// The executables that a report covers, with near-identical ones together.
#pragma once

#include <string>
#include <vector>

#include "analysis/profile.h"
#include "model/trace.h"

namespace ctrace {

struct Subject {
  const Process* process;
  const Executable* executable;
};

// The executables of the graphs that select_graphs() picks, instantiated or updated from them; or all. Those
// that took the most GPU time come first.
std::vector<Subject> select_executables(const Trace& trace, const std::string& selector);

// Those made at one source line that have three quarters of their nodes in common, in any process. Each
// stands alone if there are at most `few`. The order is kept.
std::vector<std::vector<Subject>> group_executables(const std::vector<Subject>& subjects, size_t few);

// The label of the group's first, without what tells it from the others.
std::string group_label(const std::vector<Subject>& group);

// The busiest executable of each selected graph, the busiest first. A graph that was picked stands for
// itself, without times, if its executable has run other graphs too.
std::vector<Profile> profile_graphs(const Trace& trace, const std::string& selector);

}  // namespace ctrace
