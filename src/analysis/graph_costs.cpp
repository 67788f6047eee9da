#include "analysis/graph_costs.h"

#include "model/overloaded.h"

namespace ctrace {

// The tracer's own time is taken off for each thread that added nodes.
std::optional<Nanoseconds> build_time(const Process& process, const Executable& executable) {
  const auto found = process.built.graphs.find(executable.graph);
  if (found == process.built.graphs.end()) return std::nullopt;
  const Graph& graph = found->second;
  Nanoseconds last_node = -kNever;
  std::map<ThreadId, Period> own_times = {
      {graph.created.thread, {.start = graph.created.own_time, .end = graph.created.own_time}}};
  for (const Layout::Slot& slot : executable.layout.slots) {
    const Moment& created = slot.node->created;
    if (created.time < graph.created.time) continue;
    last_node = std::max(last_node, created.time);
    own_times.try_emplace(created.thread, kNoPeriod)
        .first->second.extend({.start = created.own_time, .end = created.own_time});
  }
  if (last_node == -kNever) return std::nullopt;
  Nanoseconds time = last_node - graph.created.time;
  for (const auto& [thread, own] : own_times) time -= own.length();
  return std::max<Nanoseconds>(time, 0);
}

std::optional<Nanoseconds> instantiation_time(const Process& process, const Executable& executable) {
  const Call* call = process.call(executable.created.correlation);
  return call == nullptr ? std::nullopt : std::optional(call->net_duration());
}

std::optional<uint64_t> driver_memory(const Process& process, const Executable& executable) {
  const Call* call = process.call(executable.created.correlation);
  if (call == nullptr || !executable.memory_taken || *executable.memory_taken < 0) return std::nullopt;
  const auto& changes = process.host.changes;
  const auto made = std::ranges::lower_bound(changes, executable.created.sequence, {},
                                             [](const Change& change) { return change.moment.sequence; });
  for (const Change& change : std::ranges::subrange(changes.begin(), made) | std::views::reverse) {
    if (change.moment.time < call->start) break;
    if (std::holds_alternative<record::Allocated>(change.record) ||
        std::holds_alternative<record::Freed>(change.record))
      return std::nullopt;
  }
  return *executable.memory_taken;
}

std::vector<UpdateCall> update_calls(const Process& process) {
  std::vector<UpdateCall> updates;
  for (const Change& change : process.host.changes) {
    UpdateCall update = std::visit(
        Overloaded{[](const record::NodeParamsSet& set) { return UpdateCall{.executable = set.executable}; },
                   [](const record::NodeEnabled& set) { return UpdateCall{.executable = set.executable}; },
                   [](const record::Updated& all) {
                     return UpdateCall{.executable = all.executable, .from = all.graph};
                   },
                   [](const auto&) { return UpdateCall{}; }},
        change.record);
    if (update.executable == ExecutableId{}) continue;
    update.call = process.call(change.moment.correlation);
    if (update.call != nullptr) updates.push_back(update);
  }
  return updates;
}

}  // namespace ctrace
