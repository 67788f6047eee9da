#include "analysis/hardware_counters.h"

#include <algorithm>

namespace ctrace {

void CounterTotals::add(const CounterTotals& other, double duration) {
  if (other.time <= 0) return;
  for (double CounterTotals::* total :
       {&CounterTotals::time, &CounterTotals::bytes_read, &CounterTotals::bytes_written,
        &CounterTotals::sm_active, &CounterTotals::tensor_active})
    this->*total += other.*total * duration / other.time;
}

std::span<const CounterSample> counter_samples(const Process& process, uint32_t device, Period period) {
  const auto found = process.device.counters.find(device);
  if (found == process.device.counters.end()) return {};
  const std::vector<CounterSample>& all = found->second;
  auto first = std::ranges::upper_bound(all, period.start, {}, &CounterSample::start);
  if (first != all.begin() && std::prev(first)->end() > period.start) --first;
  return {first, std::ranges::lower_bound(first, all.end(), period.end, {}, &CounterSample::start)};
}

std::vector<CounterTotals> counters_by_slot(const Profile& profile) {
  const Process& process = *profile.process;
  std::vector<CounterTotals> by_slot(profile.nodes.size());
  if (process.device.counters.empty()) return by_slot;
  for (const Launch* launch : profile.samples) {
    for (const Work& work : process.work_of(*launch)) {
      if (work.slot == kNone) continue;
      CounterTotals during;
      Nanoseconds covered = 0;
      for (const CounterSample& sample :
           counter_samples(process, work.device, {.start = work.start, .end = work.end()})) {
        const Nanoseconds shared = std::min(sample.end(), work.end()) - std::max(sample.start, work.start);
        const auto time = static_cast<double>(sample.duration);
        during.add({.time = time,
                    .bytes_read = static_cast<double>(sample.bytes_read),
                    .bytes_written = static_cast<double>(sample.bytes_written),
                    .sm_active = time * sample.sm_active / CounterSample::kAlways,
                    .tensor_active = time * sample.tensor_active / CounterSample::kAlways},
                   static_cast<double>(shared));
        covered += shared;
      }
      if (covered >= work.duration) by_slot[work.slot].add(during, during.time);
    }
  }
  return by_slot;
}

}  // namespace ctrace
