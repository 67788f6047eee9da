// An executable's replay times over the whole run, including those that the size limit has dropped.
#pragma once

#include <map>

#include "model/process.h"

namespace ctrace {

struct History {
  record::Histogram histogram;  // of graph-level times or, if there are none, of sampled replays
  uint64_t held = 0;            // how many of those are still in the recording
  uint64_t samples = 0;         // sampled replays, which are left out if there are graph-level times
};

// Only for the executables that have a timed replay.
std::map<ExecutableId, History> histories_of(const Process& process);

}  // namespace ctrace
