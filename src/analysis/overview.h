// The figures of the summary. They are accumulated one process, or one part of a process, at a time.
#pragma once

#include "analysis/replay_groups.h"
#include "analysis/steps/coverage.h"

namespace ctrace {

struct Overview {
  struct Totals {
    uint64_t graphs = 0;
    uint64_t nodes = 0;
    uint64_t executables = 0;
    uint64_t launches = 0;
    uint64_t by_node = 0;
    uint64_t eager = 0;
    uint64_t untimed = 0;   // eager operations under the light engine
    uint64_t in_parts = 0;  // processes
  } totals;
  GraphCoverage coverage;
  ReplayGroups groups;

  // `owner` is the process that the part belongs to.
  void add(const Process& part, const Process& owner);
  void add(Overview later);
};

Overview overview_of(const Trace& trace);

}  // namespace ctrace
