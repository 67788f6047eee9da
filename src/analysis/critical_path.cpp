#include "analysis/critical_path.h"

#include <algorithm>
#include <ranges>

namespace ctrace {
namespace {

size_t width_of(const Schedule& schedule, const std::vector<Nanoseconds>& durations) {
  std::vector<std::pair<Nanoseconds, bool>> steps;  // true: one more
  for (size_t slot = 0; slot < durations.size(); ++slot) {
    if (durations[slot] == 0) continue;
    steps.emplace_back(schedule.start[slot], true);
    steps.emplace_back(schedule.start[slot] + durations[slot], false);
  }
  std::ranges::sort(steps);
  size_t width = 0;
  for (size_t running = 0; const auto& [time, starts] : steps)
    width = std::max(width, starts ? ++running : --running);
  return width;
}

}  // namespace

Schedule schedule_of(const Precedence& precedence, const std::vector<Nanoseconds>& durations,
                     const Lead& lead) {
  const auto delay = [&](const Precedence::Edge& edge, uint32_t to) {
    return edge.programmatic ? std::clamp<Nanoseconds>(lead(edge.slot, to), 0, durations[edge.slot])
                             : durations[edge.slot];
  };
  Schedule schedule;
  schedule.start.resize(durations.size());
  std::vector<uint32_t> held_by(durations.size(), kNone);
  uint32_t last = kNone;
  for (const uint32_t slot : precedence.order) {
    for (const Precedence::Edge& edge : precedence.before[slot]) {
      const Nanoseconds ready = schedule.start[edge.slot] + delay(edge, slot);
      if (ready < schedule.start[slot]) continue;
      schedule.start[slot] = ready;
      held_by[slot] = edge.slot;
    }
    if (schedule.start[slot] + durations[slot] < schedule.length) continue;
    schedule.length = schedule.start[slot] + durations[slot];
    last = slot;
  }
  for (uint32_t slot = last; slot != kNone; slot = held_by[slot]) schedule.path.push_back(slot);
  std::ranges::reverse(schedule.path);

  for (size_t slot = 0; slot < durations.size(); ++slot)
    schedule.slack.push_back(schedule.length - schedule.start[slot] - durations[slot]);
  for (const uint32_t slot : std::views::reverse(precedence.order)) {
    for (const Precedence::Edge& edge : precedence.before[slot]) {
      const Nanoseconds room = schedule.start[slot] - schedule.start[edge.slot] - delay(edge, slot);
      schedule.slack[edge.slot] = std::min(schedule.slack[edge.slot], room + schedule.slack[slot]);
    }
  }
  schedule.width = width_of(schedule, durations);
  return schedule;
}

}  // namespace ctrace
