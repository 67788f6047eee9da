#include "analysis/steps/coverage.h"

#include <set>

#include "analysis/profile.h"

namespace ctrace {
namespace {

// The summed time of the kernels, copies and memsets that a request ran. For a replay timed at graph level,
// this is estimated from its executable's samples.
class WorkTimes {
 public:
  explicit WorkTimes(const Process& process) : process_(process) {}

  double of(const GpuRequest& request);
  [[nodiscard]] bool knows_eager_work() const { return !process_.is_light(); }

 private:
  [[nodiscard]] Nanoseconds node_time(const Launch& launch) const;
  [[nodiscard]] double node_time_per_replay_time(ExecutableId id) const;

  const Process& process_;
  std::unordered_map<ExecutableId, double> ratios_;
};

Nanoseconds WorkTimes::node_time(const Launch& launch) const {
  uint64_t sum = 0;  // unsigned, because a damaged recording can overflow it
  for (const Work& work : process_.work_of(launch)) sum += static_cast<uint64_t>(work.duration);
  return static_cast<Nanoseconds>(sum);
}

double WorkTimes::node_time_per_replay_time(ExecutableId id) const {
  const Executable* executable = process_.executable(id);
  if (executable == nullptr || has_conditional(executable->layout)) return 1;
  std::vector<Nanoseconds> sums;
  for (const uint32_t index : executable->launches) {
    const Launch& launch = process_.device.launches[index];
    if (launch.timing == Timing::kByNode) sums.push_back(node_time(launch));
  }
  const Nanoseconds whole = replay_times(process_, executable->launches).whole.median;
  if (sums.empty() || whole <= 0) return 1;
  return static_cast<double>(distribution_of(std::move(sums)).median) / static_cast<double>(whole);
}

double WorkTimes::of(const GpuRequest& request) {
  if (request.launch == nullptr) return static_cast<double>(request.duration());
  if (request.launch->timing == Timing::kByNode) return static_cast<double>(node_time(*request.launch));
  const auto [ratio, added] = ratios_.try_emplace(request.launch->executable);
  if (added) ratio->second = node_time_per_replay_time(ratio->first);
  return ratio->second * static_cast<double>(request.duration());
}

void add_work(GraphCoverage& sums, WorkTimes& times, std::span<const GpuRequest> requests) {
  for (const GpuRequest& request : requests) {
    (request.launch != nullptr ? sums.in_graphs : sums.eager) += times.of(request);
    sums.lacks_eager_times |= request.work != nullptr && !times.knows_eager_work();
    sums.untimed_launches += request.launch != nullptr && request.launch->timing == Timing::kNothing ? 1 : 0;
  }
}

}  // namespace

GraphCoverage::GraphCoverage(const Steps& found, std::span<const StepKind> kinds)
    : GraphCoverage(found, found.each()) {
  warm_up = found.warm_up().size();
  for (const StepKind& kind : kinds) {
    step_time += kind.total;
    idle_time += kind.idle;
    eager_step_time += kind.steps.front()->launches == 0 ? kind.total : 0;
  }
  if (WorkTimes times(found.process()); steps == 0) add_work(*this, times, found.requests());
}

GraphCoverage::GraphCoverage(const Steps& found, std::span<const Step* const> some) : steps(some.size()) {
  WorkTimes times(found.process());
  for (const Step* step : some) {
    add_work(*this, times, found.requests_of(*step));
    graph_steps += step->launches != 0 ? 1 : 0;
  }
}

GraphCoverage& GraphCoverage::operator+=(const GraphCoverage& other) {
  steps += other.steps;
  graph_steps += other.graph_steps;
  warm_up += other.warm_up;
  step_time += other.step_time;
  eager_step_time += other.eager_step_time;
  idle_time += other.idle_time;
  in_graphs += other.in_graphs;
  eager += other.eager;
  untimed_launches += other.untimed_launches;
  lacks_eager_times |= other.lacks_eager_times;
  return *this;
}

std::map<ExecutableId, GraphUse> unused_executables(const Steps& found) {
  const Process& process = found.process();
  if (!process.has_all_launches()) return {};
  const Nanoseconds from = found.began();
  const auto line_of = [&](const Executable& executable) {
    const auto graph = process.built.graphs.find(executable.graph);
    return graph == process.built.graphs.end() ? "" : graph->second.shared_label;
  };
  std::set<std::string> used_lines;
  std::vector<const Executable*> only_early;
  std::map<ExecutableId, GraphUse> unused;
  for (const auto& [id, executable] : process.built.executables) {
    if (executable.layout.slots.empty() || executable.has(InstantiateFlags::kDeviceLaunch)) continue;
    if (executable.launches.empty()) {
      unused[id] = GraphUse::kNeverLaunched;
    } else if (process.device.launches[executable.launches.back()].moment.time < from) {
      only_early.push_back(&executable);
    } else {
      used_lines.insert(line_of(executable));
    }
  }
  for (const Executable* executable : only_early) {
    if ((!executable->destroyed || executable->destroyed->time > from) &&
        used_lines.contains(line_of(*executable)))
      unused[executable->id] = GraphUse::kOnlyInWarmUp;
  }
  return unused;
}

}  // namespace ctrace
