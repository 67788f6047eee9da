// A program's steps, and what the GPU did during each.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/call_sites.h"
#include "analysis/steps/gpu_activity.h"

namespace ctrace {

struct Step {
  Period span{};
  size_t first = 0;  // among the process's requests
  size_t end = 0;
  CallSite loop{};
  bool is_in_loop = true;
  size_t number = 0;
  TimeParts parts{};
  size_t launches = 0;
  size_t eager_operations = 0;
  bool sampled = false;  // it has a sampled replay, or the launch after one

  [[nodiscard]] Nanoseconds time() const { return parts.time(); }
};

bool is_range_called(const record::Annotation& range, const std::string& pattern);

class Steps {
 public:
  // `range` is a shell pattern for the NVTX range around a step; the step lasts until its GPU work has ended
  // too. Without a pattern, steps are the iterations of the program's loops. Only work submitted `within` the
  // period is considered.
  Steps(const Process& process, const std::string& range, Period within = {.start = -kNever, .end = kNever});

  [[nodiscard]] const Process& process() const { return process_; }
  [[nodiscard]] const GpuActivity& activity() const { return activity_; }
  // In order, and without the warm-up.
  [[nodiscard]] const std::vector<Step>& all() const { return steps_; }
  [[nodiscard]] std::vector<const Step*> each() const;
  [[nodiscard]] const std::vector<Step>& warm_up() const { return warm_up_; }
  // When the host began the first step, which can be long before the GPU did; -kNever if there is none.
  [[nodiscard]] Nanoseconds began() const;

  // The light engine does not time eager work, so it cannot distinguish that work from an idle GPU.
  [[nodiscard]] bool is_all_timed(const Step& step) const {
    return step.eager_operations == 0 || !process_.is_light();
  }

  // Of all threads, in the host's order.
  [[nodiscard]] std::span<const GpuRequest> requests() const { return requests_; }
  [[nodiscard]] std::span<const GpuRequest> requests_of(const Step& step) const {
    return requests().subspan(step.first, step.end - step.first);
  }
  // The synchronising calls of the loop's thread that returned in that time.
  [[nodiscard]] std::span<const Call* const> waits_between(Nanoseconds from, Nanoseconds to) const;

 private:
  [[nodiscard]] std::vector<Step> find_in_ranges(const std::string& range, Period within) const;
  [[nodiscard]] std::vector<Step> find_in_loops(CallSites& sites) const;
  void measure(Step& step) const;

  const Process& process_;
  std::vector<GpuRequest> requests_;
  ThreadId thread_;
  std::vector<const Call*> waits_;
  GpuActivity activity_;
  std::vector<Step> steps_;
  std::vector<Step> warm_up_;
};

// Removes the steps that sampling slowed, unless it slowed every step that has a launch.
std::vector<const Step*> undisturbed(std::span<const Step* const> steps);

}  // namespace ctrace
