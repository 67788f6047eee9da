// What the GPU's counters say of the time in which some work ran. They count all that the GPU did then.
#pragma once

#include <span>

#include "analysis/profile.h"

namespace ctrace {

struct CounterTotals {
  double time = 0;  // that the others cover; 0 if nothing is known
  double bytes_read = 0;
  double bytes_written = 0;
  double sm_active = 0;  // as times
  double tensor_active = 0;

  // The other's rates, as if they had held for `duration`.
  void add(const CounterTotals& other, double duration);
};

// Those that overlap the period.
std::span<const CounterSample> counter_samples(const Process& process, uint32_t device, Period period);

// By slot, over the runs that counters cover whole. A sample is shared out by time.
std::vector<CounterTotals> counters_by_slot(const Profile& profile);

}  // namespace ctrace
