// The nodes that launches have run, each for as long as its parameters stayed the same.
#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "model/process.h"

namespace ctrace {

struct LaunchedNode {
  const Process& process;
  const Executable& executable;
  NodeState state;
  uint64_t until;  // when the node next changed

  [[nodiscard]] const Node& node() const { return *state.node; }
  // The first launch that ran the node after that sequence number, or null.
  [[nodiscard]] const Launch* launch_after(uint64_t sequence) const {
    const Launch* launch = process.first_launch(executable, std::max(sequence, state.since));
    return launch != nullptr && launch->moment.sequence < until ? launch : nullptr;
  }
  // The same, for something that happened after its parameters were set.
  [[nodiscard]] const Launch* launch_harmed_by(const record::Stamp& event) const {
    return event.sequence > node().params_set.sequence ? launch_after(event.sequence) : nullptr;
  }
  // The first of `events`, which must be in order, that happened after its parameters were set; or null.
  template <class Record>
  [[nodiscard]] const Record* first_since_set(const std::vector<const Record*>& events) const {
    const auto first = std::ranges::upper_bound(events, node().params_set.sequence, {},
                                                [](const Record* one) { return one->stamp.sequence; });
    return first == events.end() ? nullptr : *first;
  }
};

void for_each_launched_node(const Process& process, const auto& visit) {
  for (const Executable& executable : process.built.executables | std::views::values) {
    if (executable.launches.empty()) continue;
    executable.for_each_state([&](uint32_t /*slot*/, const NodeState& state, uint64_t until) {
      if (state.enabled)
        visit(LaunchedNode{.process = process, .executable = executable, .state = state, .until = until});
    });
  }
}

}  // namespace ctrace
