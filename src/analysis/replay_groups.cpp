#include "analysis/replay_groups.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/graph_costs.h"
#include "analysis/naming.h"

namespace ctrace {
namespace {

std::string types_text(const Layout& layout) {
  std::map<std::string_view, size_t> counts;
  for (const Layout::Slot& slot : layout.slots) ++counts[type_name(*slot.node->params)];
  std::vector<std::pair<std::string_view, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string_view, size_t>::second);
  std::string text;
  for (const auto& [type, count] : sorted)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, type);
  return text;
}

void add_replays(const Process& process, const Executable& executable, ReplayGroup& group) {
  for (const uint32_t index : executable.launches) {
    const Launch& launch = process.device.launches[index];
    group.launches += launch.succeeded() ? 1 : 0;
    group.time += launch.duration;
    if (launch.timing == Timing::kWhole) group.whole.add(launch.duration);
    if (launch.timing == Timing::kByNode) group.by_node.add(launch.duration);
  }
  if (const Nanoseconds whole = group.whole.percentile(50); whole != 0 && group.by_node.count() != 0) {
    group.sampling_slowdowns.push_back(static_cast<double>(group.by_node.percentile(50)) /
                                       static_cast<double>(whole));
    if (!process.is_light()) group.sampling_overhead = sampling_overhead_of(executable);
  }
}

void add_calls(const Process& process, const Executable& executable, ReplayGroup& group) {
  const Timing typical = group.whole.count() != 0 ? Timing::kWhole : Timing::kByNode;
  for (const uint32_t index : executable.launches) {
    const Launch& launch = process.device.launches[index];
    const Call* call =
        launch.timing != typical || launch.from_device ? nullptr : process.call(launch.moment.correlation);
    if (call == nullptr) continue;
    group.launch_calls.add(call->net_duration());
    if (!process.is_light()) group.launch_to_start.add(delay_of(launch, *call));
  }
  if (!process.part.covers(executable.created.correlation)) return;
  group.executables = 1;
  if (const auto time = instantiation_time(process, executable)) group.instantiations.add(*time);
  if (const auto time = build_time(process, executable)) group.builds.add(*time);
}

ReplayGroup group_of(const Subject& subject, const Process* owner) {
  const Process& process = *subject.process;
  const Executable& executable = *subject.executable;
  const auto graph = process.built.graphs.find(executable.graph);
  const bool is_known = graph != process.built.graphs.end();
  ReplayGroup group{.busiest = {.process = owner == nullptr ? &process : owner,
                                .graph = executable.graph,
                                .executable = executable.id,
                                .label = graph_label(process, executable.graph),
                                .shared_label = is_known ? graph->second.shared_label : "",
                                .nodes = executable.layout.slots.size(),
                                .types = types_text(executable.layout),
                                .time = 0},
                    .origin = is_known ? process.origin(graph->second.created.origin).text : "",
                    .ingredients = Ingredients({process, executable.layout})};
  add_replays(process, executable, group);
  add_calls(process, executable, group);
  group.busiest.time = group.time;
  return group;
}

}  // namespace

void ReplayGroup::add(ReplayGroup other) {
  is_of_one_process =
      is_of_one_process && other.is_of_one_process && busiest.process == other.busiest.process;
  if (busiest.process == other.busiest.process && busiest.executable == other.busiest.executable) {
    busiest.time += other.busiest.time;
  } else if (other.busiest.time > busiest.time) {
    busiest = std::move(other.busiest);
  }
  executables += other.executables;
  launches += other.launches;
  time += other.time;
  for (DurationCounts ReplayGroup::* counts :
       {&ReplayGroup::whole, &ReplayGroup::by_node, &ReplayGroup::launch_calls, &ReplayGroup::launch_to_start,
        &ReplayGroup::builds, &ReplayGroup::instantiations})
    (this->*counts).add(other.*counts);
  std::ranges::copy(other.sampling_slowdowns, std::back_inserter(sampling_slowdowns));
  memory = std::max(memory, other.memory);
  sampling_overhead = std::max(sampling_overhead, other.sampling_overhead);
}

void ReplayGroups::place(ReplayGroup group) {
  constexpr size_t kMostCompared = 64;
  const std::pair member(group.busiest.process, group.busiest.executable);
  if (const auto known = by_first_member_.find(member); known != by_first_member_.end())
    return groups_[known->second].add(std::move(group));
  if (executables_ > few_) {
    std::vector<size_t>& known = by_origin_[group.origin];
    const auto near = std::ranges::find_if(
        known, [&](size_t other) { return groups_[other].ingredients.is_near(group.ingredients); });
    if (near != known.end()) return groups_[*near].add(std::move(group));
    if (known.size() < kMostCompared) known.push_back(groups_.size());
  }
  by_first_member_[member] = groups_.size();
  groups_.push_back(std::move(group));
}

void ReplayGroups::insert(ReplayGroup group) {
  const size_t before = std::exchange(executables_, executables_ + group.executables);
  if (before <= few_ && executables_ > few_) {
    by_first_member_.clear();
    for (ReplayGroup& alone : std::exchange(groups_, {})) place(std::move(alone));
  }
  place(std::move(group));
}

void ReplayGroups::add(std::span<const Subject> subjects, const Process* owner) {
  std::map<const Executable*, std::vector<const GraphMemoryUse*>> uses;
  std::set<const Process*> seen;
  for (const Subject& subject : subjects) {
    const Process& process = *subject.process;
    if (seen.insert(&process).second) {
      for (const GraphMemoryUse& use : process.memory.graph_memory)
        uses[process.executable(process.device.launches[use.launch].executable)].push_back(&use);
    }
    ReplayGroup group = group_of(subject, owner);
    if (const auto own = uses.find(subject.executable); own != uses.end())
      group.memory = peak_bytes(own->second);
    insert(std::move(group));
  }
}

void ReplayGroups::add(ReplayGroups later) {
  for (ReplayGroup& group : later.groups_) insert(std::move(group));
}

std::vector<ReplayGroup> ReplayGroups::sorted() const {
  std::vector<ReplayGroup> groups = groups_;
  std::ranges::stable_sort(groups, std::greater(), &ReplayGroup::time);
  return groups;
}

}  // namespace ctrace
