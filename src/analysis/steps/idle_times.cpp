#include "analysis/steps/idle_times.h"

#include <algorithm>
#include <numeric>

namespace ctrace {
namespace {

// The host time that tracing adds to a request, beyond what the tracer measures itself.
Nanoseconds tracing_cost(const Process& process, const GpuRequest& request, Nanoseconds since_previous) {
  constexpr Nanoseconds kPerLaunch = 2000;
  constexpr Nanoseconds kPerNode = 190;
  constexpr Nanoseconds kMostPerOperation = 6000;
  if (process.is_light()) return 0;
  if (request.launch == nullptr)
    return std::clamp<Nanoseconds>(since_previous * 3 / 10, 0, kMostPerOperation);
  const Executable* executable = process.executable(request.launch->executable);
  return kPerLaunch + (executable == nullptr ? 0 : kPerNode * std::ssize(executable->layout.slots));
}

}  // namespace

Nanoseconds usual_interval(const Steps& steps, const Step& step) {
  constexpr size_t kFewestRequests = 8;
  const std::span<const GpuRequest> requests = steps.requests_of(step);
  std::vector<Nanoseconds> intervals;
  for (size_t at = 1; at < requests.size() && requests.size() >= kFewestRequests; ++at)
    intervals.push_back(requests[at].made - requests[at - 1].made);
  if (intervals.empty()) return 0;
  std::ranges::sort(intervals);
  intervals.resize(intervals.size() * 9 / 10);
  return std::reduce(intervals.begin(), intervals.end()) / std::ssize(intervals);
}

std::vector<Nanoseconds> untraced_idle_times(const Steps& steps, const Step& step, double host_speed) {
  const std::span<const GpuRequest> requests = steps.requests_of(step);
  std::vector<size_t> by_start(requests.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  const auto start_of = [&](size_t at) { return requests[at].start; };
  std::ranges::stable_sort(by_start, {}, start_of);
  std::vector<Nanoseconds> idle(requests.size() + 1);
  for (const Period& gap : steps.activity().gaps_in(step.span)) {
    const auto next = std::ranges::lower_bound(by_start, gap.end, {}, start_of);
    idle[next == by_start.end() ? requests.size() : *next] +=
        gap.length() - steps.activity().own_time_in(gap);
  }
  // Overhead that is hidden behind running work appears in a later gap, unless a synchronisation comes first.
  Nanoseconds owed = 0;
  for (size_t at = 0; at < requests.size(); ++at) {
    const Nanoseconds previous = at == 0 ? step.span.start : requests[at - 1].made;
    const std::span<const Call* const> waits = steps.waits_between(previous, requests[at].made);
    if (!waits.empty()) owed = 0;
    const Nanoseconds taken =
        std::max<Nanoseconds>(requests[at].made - (waits.empty() ? previous : waits.back()->end()), 0);
    const auto at_full_speed = static_cast<Nanoseconds>(static_cast<double>(taken) * host_speed);
    owed += taken - at_full_speed + tracing_cost(steps.process(), requests[at], at_full_speed);
    const Nanoseconds shown = std::clamp<Nanoseconds>(idle[at], 0, owed);
    idle[at] -= shown;
    owed -= shown;
  }
  return idle;
}

Nanoseconds take_out_held_up(const Steps& steps, const Step& step, std::vector<Nanoseconds>& idle) {
  constexpr Nanoseconds kLongestStart = 20'000;
  const std::span<const GpuRequest> requests = steps.requests_of(step);
  Nanoseconds held_up = 0;
  for (size_t at = 0; at < requests.size(); ++at) {
    if (idle[at] <= kLongestStart) continue;
    const GpuRequest& request = requests[at];
    const Call* call = steps.process().call(request.launch != nullptr ? request.launch->moment.correlation
                                                                      : request.work->correlation);
    const Nanoseconds late = call == nullptr ? 0 : std::min(idle[at], request.start - call->end());
    if (late <= kLongestStart) continue;
    idle[at] -= late - kLongestStart;
    held_up += late - kLongestStart;
  }
  return held_up;
}

Nanoseconds untraced_time(const Steps& steps, const Step& step) {
  const std::vector<Nanoseconds> idle = untraced_idle_times(steps, step);
  return std::reduce(idle.begin(), idle.end(), step.parts.busy());
}

}  // namespace ctrace
