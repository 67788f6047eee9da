// rebuilds, updates and input-copies: what a program pays in each step for using a graph.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/advice/places.h"
#include "analysis/advice/regions.h"
#include "analysis/findings/builds.h"
#include "analysis/graph_costs.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

struct HostCost {
  Nanoseconds ended;
  Nanoseconds duration;
};

// In the mean step.
struct HostCosts {
  double count = 0;
  double time = 0;
  double gain = 0;  // the part that does not overlap GPU work
};

// `untraced` is the share of the recorded time that would remain without CUPTI. The rest is tracer overhead,
// and is subtracted from the step's time.
HostCosts weigh(Advisor& advisor, std::vector<HostCost> costs, double untraced) {
  std::ranges::sort(costs, {}, &HostCost::ended);
  HostCosts mean;
  for (UntracedStep& step : advisor.untraced) {
    const Period period = step.on_host();
    double time = 0;
    for (auto cost = std::ranges::upper_bound(costs, std::max(period.start, advisor.steps.began()), {},
                                              &HostCost::ended);
         cost != costs.end() && cost->ended <= period.end; ++cost) {
      time += static_cast<double>(std::min(cost->duration, cost->ended - period.start));
      mean.count += step.weight;
    }
    const double tracing = std::min((1 - untraced) * time, step.idle());
    advisor.step_time -= step.weight * tracing;
    mean.time += step.weight * untraced * time;
    mean.gain += step.weight * std::min(untraced * time, step.idle() - tracing);
    step.shorten_idle(tracing);
  }
  return mean;
}

// PyTorch waits for the GPU at a capture's line, and then frees what it can or warms up before it begins.
Nanoseconds preparation_time(const Advisor& advisor, const Build& build, Nanoseconds previous_build) {
  const Process& process = advisor.process;
  const auto& launches = process.device.launches;
  const auto next = std::ranges::lower_bound(launches, build.began.sequence, {},
                                             [](const Launch& one) { return one.moment.sequence; });
  const Nanoseconds since =
      std::max(previous_build, next == launches.begin() ? -kNever : std::prev(next)->moment.time);
  const std::optional<Frame>& line = process.origin(build.began.origin).frame;
  for (const Call* wait : advisor.steps.waits_between(std::min(since, build.began.time), build.began.time)) {
    const std::optional<Frame>& frame = process.origin(wait->origin).frame;
    if (!line || !frame || frame->file != line->file || frame->line != line->line) continue;
    const Period period{.start = wait->end(), .end = build.began.time};
    return period.length() - advisor.steps.activity().own_time_in(period);
  }
  return 0;
}

// For each new shape, torch.compile runs one step eagerly and captures in a later one, and collects garbage
// before both. All that is gone from the steps that only replay, so they show the gain. 0 if there are none.
double gain_over_replays(Advisor& advisor, const Series& series) {
  const Process& process = advisor.process;
  if (!series.is_torch_compiles) return 0;
  std::set<ExecutableId> own;
  for (const Build& build : series.builds) own.insert(build.executable->id);
  const auto is_own_launch = [&](const GpuRequest& one) {
    return one.launch != nullptr && own.contains(one.launch->executable);
  };
  std::vector<UntracedStep*> building;
  std::vector<double> replaying;
  for (UntracedStep& step : advisor.untraced) {
    if (step.is_part_of_rebuild) continue;
    const bool replays = std::ranges::any_of(step.requests, is_own_launch);
    if (replays && !process.has_capture_in(step.on_host())) {
      replaying.push_back(step.idle());
    } else if (replays || step.is_compilers_warm_up()) {
      building.push_back(&step);
    }
  }
  if (replaying.empty()) return 0;
  std::ranges::sort(replaying);
  double gain = 0;
  for (UntracedStep* step : building) {
    step->is_part_of_rebuild = true;
    gain += step->weight * std::max(step->idle() - replaying[replaying.size() / 2], 0.0);
  }
  return gain;
}

// Capturing takes the host about as long as launching the same work eagerly would.
double saving_of(const Process& process, const Executable& executable) {
  const Nanoseconds replay = replay_times(process, executable.launches).typical().median;
  return static_cast<double>(std::max<Nanoseconds>(build_time(process, executable).value_or(0) - replay, 0));
}

std::string versus_saving(const Advisor& advisor, const std::map<ExecutableId, double>& launches,
                          double cost) {
  constexpr double kGapPerKernel = 1000;  // between eager kernels that were launched in time
  double saving = 0;
  for (const auto& [id, count] : launches) {
    if (const Executable* executable = advisor.process.executable(id))
      saving += count * (saving_of(advisor.process, *executable) +
                         kGapPerKernel * static_cast<double>(executable->layout.slots.size()));
  }
  return cost > saving
             ? fmt::format(
                   "that is more than the graph saves over eager launches, which is at most {} per step",
                   time_text(saving))
             : "";
}

}  // namespace

void advise_on_rebuilds(Advisor& advisor) {
  constexpr double kUntraced = 0.7;
  for (const Series& series : series_of(advisor.process)) {
    if (!series.never_settles()) continue;
    std::vector<HostCost> costs;
    costs.reserve(series.builds.size());
    for (Nanoseconds since = -kNever; const Build& build : series.builds) {
      costs.push_back({build.ready.time,
                       preparation_time(advisor, build, since) + time_between(build.began, build.ready)});
      since = build.ready.time;
    }
    const HostCosts mean = weigh(advisor, std::move(costs), kUntraced);
    if (mean.gain <= 0) continue;
    const auto differences = recent_differences(advisor.process, series)
                                 .value_or(BuildDifferences{.kind = BuildDifferences::Kind::kSizes});
    // The line to change is the one that replaces the tensor, if that is the cause.
    const std::optional<Frame>& moved = advisor.process.origin(differences.moved_tensor).frame;
    const Origin& built = advisor.process.origin(series.builds.back().began.origin);
    Advice& advice = advisor.add("rebuilds", moved ? moved : built.frame);
    const double with_warm_ups = gain_over_replays(advisor, series);
    advice.time_gain = std::max(mean.gain, with_warm_ups);
    advice.message = "a graph is rebuilt throughout the run";
    advice.note(fmt::format("{} builds a graph {}, and each build takes about {}",
                            moved ? built.text : "this line", per_step_text(mean.count),
                            time_text(mean.time / mean.count)));
    if (with_warm_ups > mean.gain)
      advice.note(
          "torch.compile also runs an eager warm-up step before each capture; the gain includes those steps");
    for (const std::string& line : differences.lines) advice.note(line);
    advice.change = differences.remedy(advisor.process);
  }
}

void advise_on_updates(Advisor& advisor) {
  constexpr double kUntraced = 0.55;
  const Process& process = advisor.process;
  std::vector<HostCost> costs;
  WeightedOrigins origins;
  GraphId graph{};
  for (const UpdateCall& update : update_calls(process)) {
    const auto from = process.built.graphs.find(update.from);
    const Executable* executable = process.executable(update.executable);
    // An update from a newly built graph is part of a rebuild, which has its own advice.
    const bool is_rebuild = update.from != GraphId{} && (from == process.built.graphs.end() ||
                                                         from->second.created.time > advisor.steps.began());
    if (is_rebuild || executable == nullptr) continue;
    costs.push_back({update.call->end(), update.call->net_duration()});
    origins.add(update.call->origin, 1);
    graph = executable->graph;
  }
  const HostCosts mean = weigh(advisor, std::move(costs), kUntraced);
  if (mean.gain <= 0) return;
  const std::optional<Frame> place = origins.heaviest(process);
  Advice& advice = advisor.add("updates", place ? place : advisor.origin_of(graph).frame);
  advice.time_gain = mean.gain;
  advice.message = "the GPU idles while graphs are updated before each launch";
  advice.note(fmt::format("{:.1f} updates per step take {} of host time", mean.count, time_text(mean.time)));
  advice.change = advisor.remedies.updates;
}

void advise_on_input_copies(Advisor& advisor) {
  WeightedOrigins origins;
  std::map<ExecutableId, double> launches;
  HostCosts mean;
  double bytes = 0;
  for (const UntracedStep& step : advisor.untraced) {
    for (size_t launch = 0; launch < step.requests.size(); ++launch) {
      const Region copies =
          step.requests[launch].launch == nullptr ? Region() : input_copies(advisor.process, step, launch);
      if (copies.size() != 0) launches[step.requests[launch].launch->executable] += step.weight;
      for (size_t at = copies.first; at < copies.end; ++at) {
        const GpuRequest& copy = step.requests[at];
        // The launch would have to wait as long as the first copy did.
        const double cost =
            static_cast<double>(copy.duration()) + (at == copies.first ? 0 : step.launch_delay(at));
        origins.add(copy.origin, cost);
        mean.count += step.weight;
        mean.gain += step.weight * cost;
        bytes += copy.is_copy() ? step.weight * static_cast<double>(copy.work->bytes_or_shape) : 0;
      }
    }
  }
  if (mean.gain <= 0) return;
  Advice& advice = advisor.add("input-copies", origins.heaviest(advisor.process));
  advice.time_gain = mean.gain;
  advice.message = "inputs are copied on the GPU before each replay";
  advice.note(fmt::format(
      "{:.1f} copies per step{} take {}", mean.count,
      bytes > 0 ? " (" + size_text(static_cast<uint64_t>(std::llround(bytes))) + " in total)" : "",
      time_text(mean.gain)));
  advice.note(versus_saving(advisor, launches, mean.gain));
  advice.change = advisor.remedies.copies;
}

}  // namespace ctrace
