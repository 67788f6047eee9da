// Summaries of durations, and of each executable's replays.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

// Percentiles are by nearest rank, so each is a value that was measured.
struct Distribution {
  size_t count = 0;
  Nanoseconds total = 0;
  Nanoseconds min = 0;
  Nanoseconds median = 0;
  Nanoseconds p99 = 0;
  Nanoseconds max = 0;
  Nanoseconds deviation = 0;  // the median distance from the median
  Nanoseconds doubt = 0;      // the median's 99.7% confidence margin, for any distribution
};
Distribution distribution_of(std::vector<Nanoseconds> values);

struct ReplayTimes {
  size_t launches = 0;  // that succeeded
  Distribution whole;
  Distribution by_node;

  // Sampling slows a replay, so sampled replays count only if there are no others.
  [[nodiscard]] const Distribution& typical() const { return whole.count != 0 ? whole : by_node; }
};
// The durations behind ReplayTimes, which can be pooled over executables and processes.
struct ReplayDurations {
  size_t launches = 0;
  std::vector<Nanoseconds> whole;
  std::vector<Nanoseconds> by_node;

  void add(const Process& process, const std::vector<uint32_t>& indices);
  [[nodiscard]] ReplayTimes summed_up() &&;
};

ReplayTimes replay_times(const Process& process, const std::vector<uint32_t>& launches);

// The estimated time that sampling adds to an executable's later replays (docs/overhead.md).
Nanoseconds sampling_overhead_of(const Executable& executable);

}  // namespace ctrace
