// When a process kept the GPU busy, and what its host was doing when it did not.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/gpu_requests.h"

namespace ctrace {

// Each moment counts once, under the first of these that applies.
struct TimeParts {
  Nanoseconds collectives = 0;
  Nanoseconds replay = 0;
  Nanoseconds eager = 0;
  Nanoseconds own_time = 0;  // the tracer's, while the GPU was idle
  Nanoseconds idle = 0;

  [[nodiscard]] Nanoseconds busy() const { return collectives + replay + eager; }
  [[nodiscard]] Nanoseconds time() const { return busy() + idle; }
};

class GpuActivity {
 public:
  // `thread` is the one that runs the program's loop.
  GpuActivity(const Process& process, std::span<const GpuRequest> requests, ThreadId thread);

  [[nodiscard]] TimeParts parts_of(const Period& span) const;
  // The periods in which the GPU was idle.
  [[nodiscard]] std::vector<Period> gaps_in(const Period& span) const;
  // The tracer's part of a gap.
  [[nodiscard]] Nanoseconds own_time_in(const Period& gap) const;
  // The call that covers most of the gap, or the two calls that it lies between.
  [[nodiscard]] std::string host_during(const Period& gap) const;

 private:
  const Process& process_;
  ThreadId thread_;
  // Each list is sorted and disjoint, and includes the periods of the list before it.
  std::vector<Period> collectives_;
  std::vector<Period> with_replays_;
  std::vector<Period> busy_;
  std::vector<std::pair<Period, Nanoseconds>> own_times_;  // disjoint, in order: the tracer's time in each
};

}  // namespace ctrace
