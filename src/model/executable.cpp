#include "model/executable.h"

#include <algorithm>
#include <utility>

namespace ctrace {

NodeState Executable::state_at(uint32_t slot, uint64_t sequence) const {
  if (const auto history = changes.find(slot); history != changes.end()) {
    const auto later = std::ranges::upper_bound(history->second, sequence, {}, &NodeState::since);
    if (later != history->second.begin()) return *std::prev(later);
  }
  return {.since = created.sequence, .node = layout.slots[slot].node};
}

uint64_t Executable::known_until(const NodeState& state) const {
  const auto next = std::ranges::upper_bound(unknown_updates, state.since);
  return next == unknown_updates.end() ? kAtTheEnd : *next;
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

Layout Executable::layout_at(uint64_t sequence) const {
  Layout then = layout;
  for (const auto& [slot, states] : changes) then.slots[slot].node = state_at(slot, sequence).node;
  return then;
}

void Executable::for_each_state(
    const std::function<void(uint32_t, const NodeState&, uint64_t)>& visit) const {
  for (uint32_t slot = 0; slot < layout.slots.size(); ++slot) {
    const NodeState first{.since = created.sequence, .node = layout.slots[slot].node};
    const NodeState* state = &first;
    if (const auto history = changes.find(slot); history != changes.end()) {
      for (const NodeState& next : history->second) {
        visit(slot, *state, std::min(next.since, known_until(*state)));
        state = &next;
      }
    }
    visit(slot, *state, known_until(*state));
  }
}

bool Executable::is_sure_to_give_work(uint32_t slot, uint64_t sequence) const {
  return layout.slots[slot].node->is_timed() && layout.conditional_around(slot) == kNone &&
         state_at(slot, sequence).enabled;
}

}  // namespace ctrace
