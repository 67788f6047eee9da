// Where the time of an executable's replays goes, based on its sampled replays.
#pragma once

#include <vector>

#include "analysis/critical_path.h"
#include "analysis/statistics.h"

namespace ctrace {

struct NodeTime {
  Distribution runs;     // of its time in each sample in which it ran; the iterations of a loop are added up
  Nanoseconds time = 0;  // per replay
  uint64_t bytes = 0;    // per replay

  [[nodiscard]] bool is_timed() const { return runs.count != 0; }
};

struct Profile {
  const Process* process = nullptr;
  const Executable* executable = nullptr;  // null for a graph that was never instantiated
  GraphId graph{};
  Layout layout{};  // as it was at the last sample, or at the end if there is none
  ReplayTimes replays{};
  std::vector<const Launch*> samples{};
  std::vector<NodeTime> nodes{};  // by slot
  Nanoseconds node_time = 0;      // their sum

  // The rest is set only if there are samples.
  const Launch* typical = nullptr;     // the sample of median length
  Nanoseconds busy = 0;                // the time in it at which some node ran
  std::vector<Nanoseconds> weights{};  // by slot: the time that `schedule` uses for the node
  Schedule schedule{};
  std::vector<bool> critical{};  // by slot: on the schedule's path

  [[nodiscard]] const Node& node(uint32_t slot) const { return *layout.slots[slot].node; }
};

// The schedule has the nodes' median times or, where conditional nodes make replays differ, those of
// `typical`.
Profile profile_of(const Process& process, const Executable& executable);
Profile profile_of(const Process& process, GraphId graph);

// The time per replay, given the times from the samples in which something ran. This is their median, which a
// cold first launch does not affect, or their mean if every launch is a sample or some samples lack a time.
Nanoseconds per_replay(const Profile& profile, const Distribution& times);

// Whether its replays can differ in what they run.
bool has_conditional(const Layout& layout);

}  // namespace ctrace
