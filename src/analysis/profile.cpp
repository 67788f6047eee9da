#include "analysis/profile.h"

#include <algorithm>
#include <utility>

namespace ctrace {
namespace {

void add_node_times(Profile& profile) {
  const size_t slots = profile.nodes.size();
  std::vector<std::vector<Nanoseconds>> times(slots);
  std::vector<const Launch*> last_seen_in(slots);
  for (const Launch* sample : profile.samples) {
    for (const Work& work : profile.process->work_of(*sample)) {
      if (work.slot == kNone) continue;
      if (std::exchange(last_seen_in[work.slot], sample) != sample) times[work.slot].push_back(0);
      times[work.slot].back() += work.duration;
      if (work.kind != WorkKind::kKernel) profile.nodes[work.slot].bytes += work.bytes_or_shape;
    }
  }

  for (size_t slot = 0; slot < slots; ++slot) {
    NodeTime& node = profile.nodes[slot];
    node.runs = distribution_of(std::move(times[slot]));
    node.time = per_replay(profile, node.runs);
    node.bytes /= profile.samples.size();
    profile.node_time += node.time;
  }
}

void add_schedule(Profile& profile) {
  const size_t slots = profile.nodes.size();
  std::vector<Nanoseconds> first_start(slots, kNever);
  std::vector<Nanoseconds> runs(slots);
  profile.weights.resize(slots);
  for (Nanoseconds until = -kNever; const Work& work : profile.process->work_of(*profile.typical)) {
    profile.busy += std::max<Nanoseconds>(work.end() - std::max(until, work.start), 0);
    until = std::max(until, work.end());
    if (work.slot == kNone) continue;
    profile.weights[work.slot] += work.duration;
    if (runs[work.slot]++ == 0) first_start[work.slot] = work.start;
  }

  if (!has_conditional(profile.layout)) {
    for (size_t slot = 0; slot < slots; ++slot) {
      if (runs[slot] != 0) profile.weights[slot] = profile.nodes[slot].runs.median;
    }
  }
  // The moment at which a kernel triggers its dependent is not recorded, so the dependent's start is used.
  const auto lead = [&](uint32_t from, uint32_t to) {
    if (runs[from] == 0 || runs[to] == 0) return profile.weights[from];
    return std::min(first_start[to] - first_start[from], profile.weights[from] / runs[from]) * runs[from];
  };
  profile.schedule = schedule_of(precedence_of(profile.layout), profile.weights, lead);
  for (const uint32_t slot : profile.schedule.path) profile.critical[slot] = true;
}

Profile without_times(const Process& process, GraphId graph, Layout layout) {
  const size_t slots = layout.slots.size();
  return {.process = &process,
          .graph = graph,
          .layout = std::move(layout),
          .nodes = std::vector<NodeTime>(slots),
          .critical = std::vector<bool>(slots)};
}

}  // namespace

Nanoseconds per_replay(const Profile& profile, const Distribution& times) {
  const size_t samples = profile.samples.size();
  return samples == profile.replays.launches || times.count < samples
             ? times.total / static_cast<Nanoseconds>(samples)
             : times.median;
}

bool has_conditional(const Layout& layout) {
  return std::ranges::any_of(
      layout.slots, [](const Layout::Slot& slot) { return slot.node->as<ConditionalNode>() != nullptr; });
}

Profile profile_of(const Process& process, GraphId graph) {
  return without_times(process, graph, freeze(process.built.graphs, graph));
}

Profile profile_of(const Process& process, const Executable& executable) {
  std::vector<const Launch*> samples;
  for (const uint32_t index : executable.launches) {
    if (process.device.launches[index].timing == Timing::kByNode)
      samples.push_back(&process.device.launches[index]);
  }
  Profile profile =
      without_times(process, executable.graph,
                    executable.layout_at(samples.empty() ? kAtTheEnd : samples.back()->moment.sequence));
  profile.executable = &executable;
  profile.replays = replay_times(process, executable.launches);
  if (samples.empty()) return profile;
  profile.samples = samples;
  const auto middle = samples.begin() + static_cast<ptrdiff_t>((samples.size() - 1) / 2);
  std::ranges::nth_element(samples, middle, {}, &Launch::duration);
  profile.typical = *middle;
  add_node_times(profile);
  add_schedule(profile);
  return profile;
}

}  // namespace ctrace
