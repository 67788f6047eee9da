// Attributes hardware counter samples to nodes. The counters include everything that the GPU ran at the time.
#pragma once

#include <span>

#include "analysis/profile.h"

namespace ctrace {

struct CounterTotals {
  double time = 0;  // the time that the other fields cover; 0 if nothing is known
  double bytes_read = 0;
  double bytes_written = 0;
  double sm_active = 0;  // as times
  double tensor_active = 0;

  // Adds `other`, with its rates scaled to `duration`.
  void add(const CounterTotals& other, double duration);
};

// The samples that overlap the period.
std::span<const CounterSample> counter_samples(const Process& process, uint32_t device, Period period);

// Indexed by slot. Only node runs that the counters cover completely count. A sample is split in proportion
// to time.
std::vector<CounterTotals> counters_by_slot(const Profile& profile);

}  // namespace ctrace
