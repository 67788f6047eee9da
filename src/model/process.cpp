#include "model/process.h"

#include <algorithm>

namespace ctrace {

const Call* Process::call(Correlation correlation) const {
  const auto later = std::ranges::upper_bound(host.calls, correlation, {}, &Call::correlation);
  return later != host.calls.begin() && correlation <= std::prev(later)->last_id() ? &*std::prev(later)
                                                                                   : nullptr;
}

const Executable* Process::executable(ExecutableId id) const {
  const auto found = built.executables.find(id);
  return found == built.executables.end() ? nullptr : &found->second;
}

const Origin& Process::origin(OriginId id) const {
  static const Origin unknown;
  const auto found = source.origins.find(id);
  return found == source.origins.end() ? unknown : found->second;
}

const record::KernelShape& Process::shape_of(const Work& kernel) const {
  static constexpr record::KernelShape kLost;
  const auto found = device.shapes.find(kernel.shape());
  return found == device.shapes.end() ? kLost : found->second;
}

std::string Process::graph_trace() const {
  if (identity.vulkan) return identity.vulkan->graph_trace;
  return identity.cuda ? identity.cuda->graph_trace : "";
}

bool Process::is_same_process_as(const Process& other) const {
  return identity.vulkan.has_value() != other.identity.vulkan.has_value() &&
         identity.info.pid == other.identity.info.pid && identity.info.host == other.identity.info.host &&
         identity.info.run == other.identity.info.run;
}

bool Process::covers(Nanoseconds start, Nanoseconds end) const {
  const auto period = std::ranges::lower_bound(coverage.periods, end, {}, &Period::end);
  return has_all_launches() || (period != coverage.periods.end() && period->start <= start);
}

std::string Process::name() const {
  std::string text = identity.info.rank ? "rank " + std::to_string(*identity.info.rank) + " " : "";
  if (!identity.title.empty()) return text + identity.title;
  if (identity.info.command.empty()) return text + "process";
  text += std::filesystem::path(identity.info.command.front()).filename();
  const auto script = std::ranges::find_if(identity.info.command.begin() + 1, identity.info.command.end(),
                                           [](const std::string& word) { return word.ends_with(".py"); });
  if (script != identity.info.command.end()) text += " " + std::filesystem::path(*script).filename().string();
  return text;
}

const Change* Process::change(uint64_t sequence) const {
  const auto found = std::ranges::lower_bound(host.changes, sequence, {},
                                              [](const Change& one) { return one.moment.sequence; });
  return found != host.changes.end() && found->moment.sequence == sequence ? &*found : nullptr;
}

uint64_t Process::graph_count() const {
  uint64_t count = 0;
  for (const auto& [id, graph] : built.graphs) {
    if (graph.parent == NodeId{} && !graph.only_holds_pool() && part.covers(graph.created.correlation))
      ++count;
  }
  for (const Rebuild& rebuild : built.rebuilds) count += part.covers(rebuild.began.correlation) ? 1 : 0;
  return count;
}

bool Process::has_capture_in(const Period& period) const {
  const auto next = std::ranges::lower_bound(built.captures, period.start, {},
                                             [](const Capture& one) { return one.began.time; });
  return next != built.captures.end() && next->began.time < period.end;
}

const Launch* Process::first_launch(const Executable& executable, uint64_t after) const {
  auto next = std::ranges::partition_point(executable.launches, [&](uint32_t index) {
    return !device.launches[index].from_device && device.launches[index].moment.sequence <= after;
  });
  while (next != executable.launches.end() && !device.launches[*next].succeeded()) ++next;
  return next == executable.launches.end() || device.launches[*next].from_device ? nullptr
                                                                                 : &device.launches[*next];
}

uint64_t Process::launch_count(const Executable& executable, uint32_t last) const {
  uint64_t count = 0;
  for (const uint32_t index : executable.launches) count += index <= last ? device.launches[index].count : 0;
  return count;
}

size_t Process::node_count(const Executable& executable) const {
  const auto graph = built.graphs.find(executable.graph);
  return executable.layout.slots.size() + (graph == built.graphs.end() ? 0 : graph->second.nodes_left_out);
}

std::string_view Process::source_line(const Frame& frame) const {
  const auto found = source.stacks.source_lines.find({frame.file, frame.line});
  return found == source.stacks.source_lines.end() ? std::string_view() : found->second;
}

}  // namespace ctrace
