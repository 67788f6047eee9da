// The executables that a report covers.
#pragma once

#include <string>
#include <vector>

#include "analysis/profile.h"
#include "model/trace.h"

namespace ctrace {

struct Subject {
  const Process* process;
  const Executable* executable;

  // See Graph::only_holds_pool().
  [[nodiscard]] bool only_holds_pool() const;
};

// The executables of the graphs that select_graphs() picks, instantiated or updated from them; or all. Those
// that took the most GPU time come first.
std::vector<Subject> select_executables(const Trace& trace, const std::string& selector);

// The executables of the process that do more than hold a memory pool, in the same order.
std::vector<Subject> executables_of(const Process& process);

// The busiest executable of each selected graph, busiest first. If that executable has also run other graphs,
// the selected graph is returned by itself, without times.
std::vector<Profile> profile_graphs(const Trace& trace, const std::string& selector);

}  // namespace ctrace
