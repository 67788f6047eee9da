#include "injection/replay_timing.h"

#include <algorithm>
#include <mutex>

#include "injection/guest.h"
#include "injection/recorder.h"
#include "injection/vendor.h"

namespace ctrace::injection {
namespace {

constexpr Version kOldestTried{.major = 12, .minor = 8};
constexpr Version kNewestTried{.major = 13, .minor = 2};
constexpr Version kSurvivesRefusedLaunch{.major = 13, .minor = 2};

// A loop yields about a record a microsecond on each branch, so this bounds a sample near 50,000 records.
constexpr Nanoseconds kLongestLoopToSample = 50'000'000;

struct Switch {
  GraphTrace mode = GraphTrace::kNode;  // set before the first callback, as is the next
  uint64_t sample_every = 0;

  std::mutex mutex;  // never held across the program's call
  bool on = false;
  bool off_for_good = true;
  int holding_whole = 0;
  int holding_by_node = 0;

  void apply() {
    const bool wanted = !off_for_good && (holding_whole > 0 || holding_by_node == 0);
    if (wanted == on) return;
    const CUptiResult result =
        (wanted ? cupti().enable_activity : cupti().disable_activity)(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    if (result == CUPTI_SUCCESS) {
      on = wanted;
    } else if (wanted) {
      off_for_good = true;
      notice("CUPTI will not time whole replays (" + cupti().describe(result) +
             "), so all are timed by node");
    } else {
      count(Counter::kCuptiErrors);
    }
  }

  SwitchHold hold(SwitchHold wanted) {
    const std::scoped_lock lock(mutex);
    if (wanted == SwitchHold::kByNode && holding_whole > 0) return SwitchHold::kNone;
    ++(wanted == SwitchHold::kWhole ? holding_whole : holding_by_node);
    apply();
    return wanted;
  }
};

bool fits_record_budget(const LiveExecutable& executable) {
  const Nanoseconds longest = executable.longest_replay;
  return !executable.has_loop || (longest > 0 && longest <= kLongestLoopToSample);
}

}  // namespace

GraphTrace start_replay_timing(const RecordingOptions& options) {
  auto& state = immortal<Switch>();
  state.mode = options.graph_trace;
  state.sample_every = options.sample_every;
  const Version version = cupti().version;
  if (state.mode == GraphTrace::kSampled && (version < kOldestTried || version > kNewestTried)) {
    notice("sampling has not been tried with CUPTI " + version.text() +
           ", so every replay is timed by node; --graph-trace=graph costs less");
    state.mode = GraphTrace::kNode;
  }
  if (state.mode == GraphTrace::kNode) return state.mode;

  if (cupti().enable_device_graphs != nullptr && cupti().enable_device_graphs(1) != CUPTI_SUCCESS)
    count(Counter::kCuptiErrors);
  const std::scoped_lock lock(state.mutex);
  state.off_for_good = false;
  state.apply();
  return state.on ? state.mode : GraphTrace::kNode;
}

uint64_t next_sample(uint64_t sampled, uint64_t every) {
  if (every != 0) return ((sampled / every) + 1) * every;
  constexpr uint64_t kFirstGap = 8;
  constexpr uint64_t kLongestGap = 1000;
  uint64_t next = 0;
  for (uint64_t gap = kFirstGap; gap < kLongestGap; gap *= 4) {
    next += gap;
    if (next > sampled) return next;
  }
  return next + ((((sampled - next) / kLongestGap) + 1) * kLongestGap);
}

SwitchHold hold_for_instantiation() {
  auto& state = immortal<Switch>();
  return state.mode == GraphTrace::kSampled ? state.hold(SwitchHold::kWhole) : SwitchHold::kNone;
}

SwitchHold hold_for_launch(LiveExecutable& executable) {
  auto& state = immortal<Switch>();
  if (state.mode != GraphTrace::kSampled) return SwitchHold::kNone;
  const uint64_t launch = executable.launches++;
  // Held on, or another thread's sample could take this launch with it.
  if (!fits_record_budget(executable)) return state.hold(SwitchHold::kWhole);
  if (launch < executable.sample_due) return SwitchHold::kNone;
  // If an instantiation is under way, the sample stays due.
  const SwitchHold hold = state.hold(SwitchHold::kByNode);
  if (hold == SwitchHold::kByNode) executable.sample_due = next_sample(launch, state.sample_every);
  return hold;
}

void release(SwitchHold hold) {
  if (hold == SwitchHold::kNone) return;
  auto& state = immortal<Switch>();
  const std::scoped_lock lock(state.mutex);
  --(hold == SwitchHold::kWhole ? state.holding_whole : state.holding_by_node);
  state.apply();
}

// For good, because another thread may be instantiating now, and its executable must never meet it on.
void prepare_for_refused_launch() {
  if (cupti().version >= kSurvivesRefusedLaunch) return;
  auto& state = immortal<Switch>();
  const std::scoped_lock lock(state.mutex);
  if (state.off_for_good) return;
  state.off_for_good = true;
  state.apply();
  notice("a graph launch is about to fail over a graph allocation, which would crash CUPTI " +
         cupti().version.text() + " while it times whole replays; from here on, all are timed by node");
}

}  // namespace ctrace::injection
