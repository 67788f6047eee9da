// idle-wait: the host waits for the GPU, which then waits for the host's next launch.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/advisor.h"

namespace ctrace {
namespace {

// The sums are weighted by UntracedStep::weight.
struct WaitsAtALine {
  const Call* first = nullptr;
  bool ends_steps = false;
  double count = 0;
  double waited = 0;
  double idle = 0;
  double gain = 0;
};

// Until the next launch has begun, or the host waits again.
double idle_after_wait(const UntracedStep& step, size_t at) {
  double idle = step.idle(at);
  for (size_t next = at + 1; next < step.requests.size(); ++next) {
    if (step.requests[next - 1].launch != nullptr || !step.waits_before(next).empty()) break;
    idle += step.launch_delay(next);
  }
  return idle;
}

// Most loops need the result of each step, and a short gap is not worth giving that up.
bool is_worth_overlapping(const WaitsAtALine& waits, double step_time) {
  constexpr double kShortestGap = 50'000;
  constexpr double kLeastShare = 0.1;
  return waits.gain >= kShortestGap * waits.count && waits.gain >= kLeastShare * step_time;
}

// XLA runs the Python function between two graphs, so all of the gap would go with it.
bool is_host_callback(const Origin& origin) {
  return origin.operation.ends_with("_callback") || origin.operation == "debug_print";
}

void advise_on_callback(Advisor& advisor, const WaitsAtALine& waits) {
  const Origin& origin = advisor.process.origin(waits.first->origin);
  Advice& advice = advisor.add("idle-wait", origin.frame);
  advice.time_gain = waits.idle;
  advice.message = "a host callback in the middle of the step leaves the GPU idle";
  advice.note(fmt::format(
      "{}, XLA ends its graph and waits for the GPU in order to run {}; the GPU idles for {} each time",
      per_step_text(waits.count), origin.operation, time_text(waits.idle / waits.count)));
  advice.change = kHostCallback;
}

}  // namespace

void advise_on_waits(Advisor& advisor) {
  const Process& process = advisor.process;
  std::map<std::string, WaitsAtALine> by_line;
  for (const UntracedStep& step : advisor.untraced) {
    // PyTorch waits around each capture, and the idle time that follows is caused by the capture.
    if (step.step->launches == 0 || process.has_capture_in(step.on_host())) continue;
    for (size_t at = 0; at < step.requests.size(); ++at) {
      const std::span<const Call* const> calls = step.waits_before(at);
      if (calls.empty() || (at == 0 && step.step == &advisor.steps.all().front())) continue;
      const Call* longest = *std::ranges::max_element(calls, {}, &Call::net_duration);
      // A copy to pageable memory blocks, so the synchronisation after it seems short.
      auto waited = static_cast<double>(longest->net_duration());
      const GpuRequest* before =
          step.step->first + at == 0 ? nullptr : &advisor.steps.requests()[step.step->first + at - 1];
      if (before != nullptr && before->is_copy(kDeviceToHost))
        waited = std::max(waited, static_cast<double>(before->end - before->made));
      WaitsAtALine& waits = by_line[process.origin(longest->origin).text];
      if (waits.first == nullptr) waits = {.first = longest, .ends_steps = at == 0};
      const double idle = idle_after_wait(step, at);
      waits.count += step.weight;
      waits.waited += step.weight * waited;
      waits.idle += step.weight * idle;
      waits.gain += step.weight * std::min(idle, waited);
    }
  }
  for (const auto& [line, waits] : by_line) {
    if (is_host_callback(process.origin(waits.first->origin))) {
      advise_on_callback(advisor, waits);
      continue;
    }
    if (waits.ends_steps && !is_worth_overlapping(waits, advisor.step_time)) continue;
    Advice& advice = advisor.add("idle-wait", process.origin(waits.first->origin).frame);
    advice.time_gain = waits.gain;
    advice.message =
        waits.ends_steps
            ? "the host waits for each step before it prepares the next, and the GPU idles meanwhile"
            : "a synchronisation in the middle of the step leaves the GPU idle";
    advice.note(fmt::format("{}, the host waits {} in {}, and the GPU then waits {} for more work",
                            per_step_text(waits.count), time_text(waits.waited / waits.count),
                            process.strings.raw(waits.first->name), time_text(waits.idle / waits.count)));
    advice.note("the gain applies only if the host's next work does not need the result");
    for (const auto& [other_line, other] : by_line) {
      if (other_line != line && !other_line.empty() && advice.evidence.size() < 4)
        advice.note("the step also waits at " + other_line);
    }
    advice.change =
        process.strings.raw(waits.first->name).starts_with("vk") ? kVulkanWait : advisor.remedies.wait;
  }
}

}  // namespace ctrace
