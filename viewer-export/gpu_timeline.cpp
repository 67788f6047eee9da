#include "viewer-export/gpu_timeline.h"

#include <algorithm>

#include "analysis/hardware_counters.h"
#include "analysis/naming.h"
#include "analysis/ran_before.h"

namespace ctrace {
namespace {

constexpr size_t kMostExecutablesWithEdges = 256;

Style launch_style(const Process& process, const Launch& launch, GraphId update) {
  Style style{.category = "graph_launch",
              .name = "graph",
              .arguments = {{"executable id", number(launch.executable)},
                            {"sampled", launch.timing == Timing::kByNode}}};
  if (const Executable* executable = process.executable(launch.executable)) {
    style.name = graph_label(process, executable->graph);
    style.arguments["graph id"] = number(executable->graph);
    style.arguments["nodes"] = executable->layout.slots.size();
  }
  if (update != GraphId{}) style.arguments["updated from"] = number(update);
  if (launch.timing == Timing::kBounded) style.arguments["inferred"] = "end";
  if (launch.from_device) {
    style.arguments["device launch"] = name_of(*launch.from_device);
    style.arguments["inferred"] = "launcher";
  }
  return style;
}

}  // namespace

GpuTimeline::GpuTimeline(const Canvas& canvas)
    : canvas_(canvas),
      process_(canvas.process),
      ranges_(gpu_ranges(process_)),
      tracks_(canvas, ranges_),
      work_styles_(process_),
      first_launch_arrow_(canvas.reserve_arrows(process_.device.launches.size())),
      first_work_arrow_(canvas.reserve_arrows(process_.device.work.size())) {}

// Perfetto loses or reverses an arrow that points back in time.
bool GpuTimeline::follows_its_call(Correlation correlation, Nanoseconds start) const {
  const Call* call = process_.call(correlation);
  return call != nullptr && call->start <= start && canvas_.shows(call->start, call->duration);
}

bool GpuTimeline::shows(const Launch& launch) const {
  return launch.timing != Timing::kNothing && canvas_.shows(launch.start, launch.duration);
}

bool GpuTimeline::has_arrow(const Launch& launch) const {
  if (!shows(launch)) return false;
  if (launch.from_device) return launch.launcher != kNone && shows(process_.device.launches[launch.launcher]);
  return follows_its_call(launch.moment.correlation, launch.start);
}

bool GpuTimeline::has_arrow(const Work& work) const {
  return work.launch == kNone && canvas_.shows(work.start, work.duration) &&
         follows_its_call(work.correlation, work.start);
}

CallArrows GpuTimeline::arrows_from_calls() const {
  CallArrows arrows;
  for (uint64_t id = first_launch_arrow_; const Launch& launch : process_.device.launches) {
    if (!launch.from_device && has_arrow(launch)) arrows.emplace_back(launch.moment.correlation, id);
    ++id;
  }
  for (uint64_t id = first_work_arrow_; const Work& work : process_.device.work) {
    if (has_arrow(work)) arrows.emplace_back(work.correlation, id);
    ++id;
  }
  return arrows;
}

void GpuTimeline::draw() {
  std::unordered_map<uint32_t, std::vector<Arrow>> to_device_launches;
  for (uint32_t index = 0; index < process_.device.launches.size(); ++index) {
    const uint32_t launcher = process_.device.launches[index].launcher;
    if (launcher != kNone && has_arrow(process_.device.launches[index]))
      to_device_launches[launcher].push_back({.id = first_launch_arrow_ + index, .kind = ArrowKind::kLaunch});
  }
  for (uint32_t index = 0; index < process_.device.launches.size(); ++index) {
    if (!shows(process_.device.launches[index])) continue;
    const auto out = to_device_launches.find(index);
    draw_launch(index, out == to_device_launches.end() ? std::span<const Arrow>() : out->second);
  }
  for (size_t index = 0; index < process_.device.work.size(); ++index) {
    const Work& work = process_.device.work[index];
    if (work.launch != kNone || !canvas_.shows(work.start, work.duration)) continue;
    const Arrow arrow{.id = first_work_arrow_ + index, .kind = ArrowKind::kLaunch};
    draw_work(index, work.correlation, {&arrow, has_arrow(work) ? 1U : 0U}, {});
  }
  for (size_t index = 0; index < ranges_.size(); ++index) {
    const GpuRange& range = ranges_[index];
    if (!canvas_.shows(range.start, range.end - range.start) ||
        (range.from_capture && !canvas_.shows_nodes_of(range.launch)))
      continue;
    canvas_.sink.slice(
        {.category = range.is_of_model ? "gpu_model" : "gpu_user_annotation", .name = *range.name},
        {.track = tracks_.of_range(index),
         .start = canvas_.offset + range.start,
         .duration = range.end - range.start});
  }
  draw_graph_memory();
}

void GpuTimeline::draw_launch(uint32_t index, std::span<const Arrow> to_device_launches) {
  const Launch& launch = process_.device.launches[index];
  const Executable* executable = process_.executable(launch.executable);
  const GraphId update = executable == nullptr ? GraphId{} : executable->update_at(launch.moment.sequence);
  const auto [style, added] =
      launch_styles_.try_emplace({launch.executable, launch.timing, update, launch.from_device});
  if (added) style->second = launch_style(process_, launch, update);
  const std::array arguments = {Argument{.name = "correlation", .value = number(launch.moment.correlation)},
                                Argument{.name = "device", .value = launch.device},
                                Argument{.name = "stream", .value = launch.stream}};
  const Arrow in{.id = first_launch_arrow_ + index, .kind = ArrowKind::kLaunch};
  const Track track = tracks_.of_launch(index);
  canvas_.sink.slice(style->second, {.track = track,
                                     .start = canvas_.offset + launch.start,
                                     .duration = launch.duration,
                                     .arguments = arguments,
                                     .arrows_in = {&in, has_arrow(launch) ? 1U : 0U},
                                     .arrows_out = to_device_launches});
  canvas_.sink.counter(track.pid, "replay time", "ns", canvas_.offset + launch.start,
                       static_cast<uint64_t>(launch.duration));
  if (launch.work_count == 0 || !canvas_.shows_nodes_of(index)) return;
  draw_replayed_work(launch);
  draw_counters(launch, track.pid);
}

void GpuTimeline::draw_counters(const Launch& launch, uint32_t pid) const {
  const auto draw = [&](Nanoseconds time, const record::CounterSample& sample) {
    const auto counter = [&](std::string_view name, std::string_view unit, uint64_t value) {
      canvas_.sink.counter(pid, name, unit, canvas_.offset + time, value);
    };
    counter("DRAM read", "GB/s", sample.bytes_read / static_cast<uint64_t>(sample.duration));
    counter("DRAM write", "GB/s", sample.bytes_written / static_cast<uint64_t>(sample.duration));
    counter("SM active", "percent", uint64_t{100} * sample.sm_active / CounterSample::kAlways);
    counter("tensor active", "percent", uint64_t{100} * sample.tensor_active / CounterSample::kAlways);
  };
  const auto samples = counter_samples(process_, launch.device,
                                       {.start = launch.start, .end = launch.start + launch.duration});
  for (const CounterSample& sample : samples) draw(sample.start, sample);
  // A track would otherwise keep its last value.
  if (!samples.empty()) draw(std::min(samples.back().end(), launch.start + launch.duration), {.duration = 1});
}

const GpuTimeline::Edges& GpuTimeline::edges_of(const Executable& executable, const Launch& launch) {
  if (edges_.size() > kMostExecutablesWithEdges) edges_.clear();
  const auto [entry, added] = edges_.try_emplace(executable.id);
  Edges& edges = entry->second;
  if (added) edges.precedence = precedence_of(executable.layout);
  std::vector<bool> ran(executable.layout.slots.size());
  for (const Work& work : process_.work_of(launch)) {
    if (work.slot != kNone) ran[work.slot] = true;
  }
  if (ran != edges.ran) {
    edges.before = ran_before(edges.precedence, ran);
    edges.ran = std::move(ran);
  }
  return edges;
}

// In a loop a node runs many times; an edge leads from the latest run of the node before, once.
void GpuTimeline::draw_replayed_work(const Launch& launch) {
  const auto work = process_.work_of(launch);
  for (auto* arrows : {&arrows_in_, &arrows_out_}) {
    arrows->resize(std::max(arrows->size(), launch.work_count));
    for (size_t position = 0; position < launch.work_count; ++position) (*arrows)[position].clear();
  }
  if (const Executable* executable = process_.executable(launch.executable)) {
    const Edges& edges = edges_of(*executable, launch);
    std::vector<int64_t> latest(edges.ran.size(), -1);
    for (int64_t position = 0; const Work& one : work) {
      const int64_t here = position++;
      if (one.slot == kNone) continue;
      for (const Precedence::Edge& edge : edges.before[one.slot]) {
        if (latest[edge.slot] <= latest[one.slot]) continue;
        const Arrow arrow{.id = canvas_.reserve_arrows(1), .kind = ArrowKind::kEdge};
        arrows_out_[static_cast<size_t>(latest[edge.slot])].push_back(arrow);
        arrows_in_[static_cast<size_t>(here)].push_back(arrow);
      }
      latest[one.slot] = here;
    }
  }
  for (size_t position = 0; position < launch.work_count; ++position) {
    draw_work(launch.first_work + position, launch.moment.correlation, arrows_in_[position],
              arrows_out_[position]);
  }
}

void GpuTimeline::draw_work(size_t index, Correlation correlation, std::span<const Arrow> in,
                            std::span<const Arrow> out) {
  const Work& work = process_.device.work[index];
  const Argument argument{.name = "correlation", .value = number(correlation)};
  canvas_.sink.slice(work_styles_.of(work), {.track = tracks_.of_work(index),
                                             .start = canvas_.offset + work.start,
                                             .duration = work.duration,
                                             .arguments = {&argument, 1},
                                             .arrows_in = in,
                                             .arrows_out = out});
}

void GpuTimeline::draw_graph_memory() const {
  std::map<uint32_t, std::map<Nanoseconds, uint64_t>> steps;  // by device; a release wraps around
  for (const GraphMemoryUse& use : process_.memory.graph_memory) {
    auto& changes = steps[process_.device.launches[use.launch].device];
    changes[use.from] += use.bytes;
    if (use.until) changes[std::max(*use.until, use.from)] -= use.bytes;
  }
  for (const auto& [device, changes] : steps) {
    for (uint64_t held = 0; const auto& [time, change] : changes) {
      held += change;
      if (canvas_.shows(time))
        canvas_.sink.counter(tracks_.pid_of(device), "graph memory", "bytes", canvas_.offset + time, held);
    }
  }
}

}  // namespace ctrace
