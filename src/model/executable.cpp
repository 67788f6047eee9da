#include "model/executable.h"

#include <algorithm>

namespace ctrace {

NodeState Executable::state_at(uint32_t slot, uint64_t sequence) const {
  if (const auto history = changes.find(slot); history != changes.end()) {
    const auto later = std::ranges::upper_bound(history->second, sequence, {}, &NodeState::since);
    if (later != history->second.begin()) return *std::prev(later);
  }
  return {.since = created.sequence, .node = layout.slots[slot].node};
}

GraphId Executable::update_at(uint64_t sequence) const {
  const auto later =
      std::ranges::upper_bound(updated_from, sequence, {}, &std::pair<uint64_t, GraphId>::first);
  return later == updated_from.begin() ? GraphId{} : std::prev(later)->second;
}

uint32_t Executable::slot_running_as(uint32_t index) const {
  if (index < running.size() && running[index].first == index) return running[index].second;
  const auto found = std::ranges::lower_bound(running, std::pair(index, 0U));
  return found != running.end() && found->first == index ? found->second : kNone;
}

}  // namespace ctrace
