#include "injection/cupti/sampling.h"

#include <bit>

#include "injection/cuda/sample_schedule.h"

namespace ctrace::injection {
namespace {

// A loop yields at most a record a microsecond on each branch, so this bounds a sample near 50,000 records.
constexpr Nanoseconds kLongestLoopToSample = 50'000'000;

}  // namespace

GraphTrace Sampling::start() {
  const GraphTrace mode = output_.options.graph_trace;
  if (mode == GraphTrace::kNode) return mode;
  if (mode == GraphTrace::kSampled && cupti_.quirks.switching_is_untried) {
    output_.recorder.warn(
        "sampled mode is untested with CUPTI " + cupti_.version.text() +
        ", so every replay gets node-level timing; for less overhead, use --graph-trace=graph");
    return GraphTrace::kNode;
  }
  if (cupti_.enable_device_graphs != nullptr && cupti_.enable_device_graphs(1) != CUPTI_SUCCESS)
    output_.recorder.count(Counter::kCuptiErrors);
  return gate_.start_graph_level_timing() ? mode : GraphTrace::kNode;
}

bool Sampling::fits_record_budget(Gate::Slot& slot, const LiveExecutable& executable, uint64_t launch) {
  if (!executable.has_loop) return true;
  if (output_.options.graph_trace == GraphTrace::kSampled && executable.longest_replay == 0 &&
      std::has_single_bit(launch))
    gate_.flush_if_harmless(slot);
  const Nanoseconds longest = executable.longest_replay;
  return longest > 0 && longest <= kLongestLoopToSample;
}

bool Sampling::wants_sample(const LiveExecutable& executable, uint64_t launch) const {
  if (output_.windows.times_all_nodes()) return true;
  if (output_.options.graph_trace != GraphTrace::kSampled) return false;
  uint64_t due = executable.sample_due;
  if (output_.options.sample_every != 0) return launch >= due;
  if (due == 0 && executable.may_be_short_lived) due = next_sample(0, 0);
  return grants_sample(launch >= due, due == 0);
}

// Returns whether the last launch was a sample that has not finished.
bool Sampling::collect_last_launch(Gate::Slot& slot, const LiveExecutable& executable) {
  // A flush takes hundreds of microseconds, and one serves all the graphs of a step.
  if (executable.last_delivered >= executable.by_node) return false;
  gate_.flush_if_harmless(slot);
  return executable.last_delivered < executable.sample;
}

// A sample that cannot be taken now, because another thread is launching or instantiating, stays due.
void Sampling::before_launch(Gate::Slot& slot, const DriverCall& call) {
  LiveExecutable* executable = call.executable.get();
  if (executable != nullptr && !call.memory_allows_launch && cupti_.quirks.refused_launch_crashes) {
    gate_.stop_graph_level_timing(
        "a graph launch is about to fail because of a graph memory allocation, which would crash CUPTI " +
        cupti_.version.text() + " during graph-level timing");
  }
  if (!gate_.uses_graph_level_timing()) return;
  const bool may_switch = !cupti_.quirks.switching_is_untried;
  if (!may_switch && output_.windows.times_all_nodes() && !said_nodes_are_untimed_.exchange(true))
    output_.recorder.warn(
        "`ctl nodes` has no effect: switching to node-level timing is untested with CUPTI " +
        cupti_.version.text());
  if (!may_switch || executable == nullptr) {
    gate_.begin_launch(slot, Gate::Timing::kAny, call.stream());
    return;
  }
  const bool kept = call.outermost->kept;
  const uint64_t launch = kept ? executable->launches++ : 0;
  const bool affordable = fits_record_budget(slot, *executable, launch);
  const bool due = kept && affordable && wants_sample(*executable, launch);
  Gate::Timing wish = affordable ? Gate::Timing::kAny : Gate::Timing::kGraphLevel;
  if (due || collect_last_launch(slot, *executable)) wish = Gate::Timing::kNodeLevel;
  const bool by_node = gate_.begin_launch(slot, wish, call.stream());
  const Correlation correlation = call.outermost->record.correlation;
  executable->by_node = by_node ? correlation : Correlation{};
  executable->sample = due && by_node ? correlation : Correlation{};
  if (due && by_node) executable->sample_due = next_sample(launch, output_.options.sample_every);
  if (by_node && !output_.windows.times_all_nodes() && executable->sample_due > launch + 1)
    gate_.flush_at_next_wait();
}

}  // namespace ctrace::injection
