// A program's steps, and what the GPU did during each.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

// Each moment counts once, under the first of these that applies.
struct Step {
  Period span;
  Nanoseconds collectives = 0;
  Nanoseconds replay = 0;
  Nanoseconds eager = 0;
  Nanoseconds idle = 0;
  Nanoseconds own_time = 0;  // the tracer's, while the GPU was idle; it counts nowhere else
  size_t launches = 0;
  size_t eager_operations = 0;
  bool sampled = false;  // some launch in it was timed by node, or followed one that was

  [[nodiscard]] Nanoseconds time() const { return span.length() - own_time; }
};

class Steps {
 public:
  // `range` is a shell pattern for the name of the NVTX range around a step, which lasts until its work has
  // ended too. Without one, a step runs from one wait of the thread that launches most to its next, after the
  // first launch.
  Steps(const Process& process, const std::string& range);

  [[nodiscard]] const std::vector<Step>& all() const { return steps_; }
  // In which the GPU was idle.
  [[nodiscard]] std::vector<Period> gaps_in(const Step& step) const;
  // The tracer's part of a gap, on the thread that launches most.
  [[nodiscard]] Nanoseconds own_time_in(const Period& gap) const;
  // The call that covers most of the gap, or the two calls that it lies between.
  [[nodiscard]] std::string host_during(const Period& gap) const;

 private:
  const Process& process_;
  std::vector<Period> busy_;                               // disjoint, in order
  std::vector<std::pair<Period, Nanoseconds>> own_times_;  // disjoint, in order: the tracer's time in each
  std::vector<Step> steps_;
  ThreadId thread_{};  // that launches most
};

}  // namespace ctrace
