// Sends each record of a large file to the parts that need it.
#pragma once

#include "loading/parts/plan.h"
#include "loading/parts/spill_file.h"

namespace ctrace {

// What the parts cannot tell from the records that they have.
struct LeftOut {
  std::map<Counter, uint64_t> counters;                     // that the file itself states
  std::unordered_map<Correlation, uint32_t> launch_counts;  // for Launch::count, where it is not 1
  std::unordered_map<ShapeId, uint64_t> eager;              // for Part::eager_left_out
  std::map<uint32_t, std::map<ExecutableId, Nanoseconds>> first_replays;  // by period, for Part::next_replays
};

LeftOut route_records(const Survey& survey, const Plan& plan, SpillFile& file, const Progress& progress);

}  // namespace ctrace
