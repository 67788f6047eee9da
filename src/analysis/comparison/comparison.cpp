#include "analysis/comparison/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/comparison/graph_pairs.h"
#include "analysis/naming.h"

namespace ctrace {
namespace {

std::string mismatch_of(const Process& before, const Process& after) {
  const auto gpu_of = [](const Process& process) {
    return process.device.devices.empty() ? "an unknown GPU" : process.device.devices.begin()->second;
  };
  const auto locate_of = [](const Process& process) {
    return process.identity.cuda ? process.identity.cuda->locate : 0;
  };
  if (gpu_of(before) != gpu_of(after))
    return fmt::format("one run used {} and the other used {}", gpu_of(before), gpu_of(after));
  if (before.is_light() != after.is_light())
    return "one run used --engine=light and the other used --engine=cupti";
  if (locate_of(before) != locate_of(after))
    return "the runs differ in --locate, whose marker kernels slow each replay";
  if (before.graph_trace() != after.graph_trace())
    return fmt::format("one run used --graph-trace={} and the other used --graph-trace={}",
                       before.graph_trace(), after.graph_trace());
  return "";
}

// What makes the runs' times incomparable, or "".
std::string mismatch_of(const Runs& runs) {
  const Process* reference = nullptr;
  for (const RecordedRun& run : runs | std::views::join) {
    for (const Process& process : run.processes) {
      if (!process.has_gpu_work()) continue;
      if (reference == nullptr) reference = &process;
      if (std::string reason = mismatch_of(*reference, process); !reason.empty()) return reason;
    }
  }
  return "";
}

// The first recording of each side gives the graphs, and the others add their times.
std::vector<GraphComparison> pair_up(const Runs& runs) {
  std::vector<GraphComparison> pairs;
  std::array<std::unordered_map<const Profile*, size_t>, 2> positions;
  for (const auto& [before, after] :
       pair_graphs(runs[kBefore].front().profiles, runs[kAfter].front().profiles)) {
    positions[kBefore][before] = positions[kAfter][after] = pairs.size();
    pairs.push_back({.before = before, .after = after});
    if (before != nullptr) pairs.back().in_each_run[kBefore] = {before};
    if (after != nullptr) pairs.back().in_each_run[kAfter] = {after};
  }
  for (const Side side : {kBefore, kAfter}) {
    for (const RecordedRun& run : runs[side] | std::views::drop(1)) {
      for (const auto& [first, other] : pair_graphs(runs[side].front().profiles, run.profiles)) {
        if (first != nullptr && other != nullptr)
          pairs[positions[side].at(first)].in_each_run[side].push_back(other);
      }
    }
  }
  return pairs;
}

TimesByRun replay_times_of(const std::vector<const Profile*>& profiles, Timing timing) {
  TimesByRun times;
  for (const Profile* profile : profiles) {
    ReplayDurations durations;
    if (profile->executable != nullptr) durations.add(*profile->process, profile->executable->launches);
    times.push_back(std::move(timing == Timing::kWhole ? durations.whole : durations.by_node));
  }
  return times;
}

void judge_replays(GraphComparison& pair, double threshold) {
  constexpr double kLargestShiftOfLevel = 0.25;
  const auto& [older, newer] = pair.in_each_run;
  const Timing timing = pair.before->replays.whole.count + pair.after->replays.whole.count != 0
                            ? Timing::kWhole
                            : Timing::kByNode;
  pair.replay =
      judge_pace(replay_times_of(older, timing), replay_times_of(newer, timing), threshold, "replays");
  LayerTimes times;
  times.follow_renaming(*pair.before, *pair.after, pair.diff);
  for (const Side side : {kBefore, kAfter}) {
    for (const Profile* profile : pair.in_each_run[side]) times.add_replays(side, *profile);
  }
  pair.layers = times.changes(threshold);
  // A whole run can be faster or slower than the next, because of the GPU's clocks or its other users.
  const bool is_all_timed = std::ranges::all_of(
      pair.after->layout.slots, [](const Layout::Slot& slot) { return slot.node->is_timed(); });
  if (pair.replay.has_changed() && std::min(older.size(), newer.size()) == 1 && pair.diff.changed.empty() &&
      !pair.diff.changes_structure() && is_all_timed && pair.layers.beyond_drift &&
      !pair.layers.explain(pair.replay.change()))
    pair.replay.doubt_up_to(
        kLargestShiftOfLevel,
        "the graph is unchanged and all its kernels changed by the same factor, which suggests different GPU "
        "clocks or load; pass several recordings to both --before and --after");
}

// With so few samples, noise is taken as their whole range. A node's change must also be a noticeable part of
// its graph's time.
void find_changed_node_times(GraphComparison& pair, double threshold) {
  constexpr Nanoseconds kLeastChange = 1000;
  constexpr size_t kFewestSamples = 3;
  const Nanoseconds least =
      std::max(kLeastChange, pair.before->node_time / (pair.replay.has_changed() ? 1000 : 50));
  const auto change_of = [&](const GraphComparison::NodeChange& node) {
    return std::abs(pair.after->nodes[node.after].runs.median - pair.before->nodes[node.before].runs.median);
  };
  for (uint32_t slot = 0; slot < pair.diff.partner.size(); ++slot) {
    const GraphComparison::NodeChange node{.before = slot, .after = pair.diff.partner[slot]};
    if (node.after == kNone || node_label(*pair.before->process, *pair.before->node(slot).params) !=
                                   node_label(*pair.after->process, *pair.after->node(node.after).params))
      continue;
    const Distribution& a = pair.before->nodes[node.before].runs;
    const Distribution& b = pair.after->nodes[node.after].runs;
    if (std::min(a.count, b.count) >= kFewestSamples && (a.max < b.min || b.max < a.min) &&
        change_of(node) >= least &&
        static_cast<double>(change_of(node)) > threshold * static_cast<double>(a.median))
      pair.node_times.push_back(node);
  }
  std::ranges::stable_sort(pair.node_times, std::greater(), change_of);
}

double gpu_time_of(const Profile* profile) {
  return profile == nullptr ? 0 : static_cast<double>(profile->replays.typical().total);
}

// Whether most of the older run's time is in graphs that the newer run does not have.
bool has_lost_graphs(const Comparison& comparison) {
  double balance = 0;
  for (const GraphComparison& pair : comparison.graphs)
    balance += pair.after == nullptr ? gpu_time_of(pair.before) : -gpu_time_of(pair.before);
  return balance > 0;
}

// If a graph for each length has become one graph, that one is paired with a graph that hardly ran.
bool is_now_replayed_often(const GraphComparison& pair) {
  return pair.before->replays.launches < kFewestTimes && pair.after->replays.typical().count >= kFewestTimes;
}

// Graphs that ran only in warm-up need no verdict, and if the runs have different graphs, the steps give the
// verdict.
std::vector<std::string> reasons_for_no_verdict(const Comparison& comparison) {
  double judged = 0;
  double not_judged = 0;
  double unpaired = 0;
  const GraphComparison* busiest = nullptr;
  const auto time_of = [](const GraphComparison& pair) {
    return std::max(gpu_time_of(pair.before), gpu_time_of(pair.after));
  };
  const bool has_merged = has_lost_graphs(comparison);
  for (const GraphComparison& pair : comparison.graphs) {
    if (pair.before == nullptr || pair.after == nullptr || (has_merged && is_now_replayed_often(pair))) {
      unpaired += gpu_time_of(pair.after);
    } else if (pair.replay.pace != Pace::kUnknown) {
      judged += time_of(pair);
    } else {
      not_judged += time_of(pair);
      if (busiest == nullptr || time_of(pair) > time_of(*busiest)) busiest = &pair;
    }
  }
  const bool has_new_graphs = unpaired > (judged + not_judged) / 10;
  if (!has_new_graphs && busiest != nullptr && (judged == 0 || not_judged > judged / 10))
    return {graph_label(*busiest->after->process, busiest->after->graph) + ": " + busiest->replay.doubt};
  if (!has_new_graphs && judged != 0) return {};
  if (comparison.steps.empty())
    return {has_new_graphs
                ? "over a tenth of the newer run's time is in graphs that the older run does not have"
                : "the runs have no graph in common"};
  const auto unknown = std::ranges::find(comparison.steps, Pace::kUnknown,
                                         [](const StepComparison& one) { return one.step.pace; });
  return unknown == comparison.steps.end() ? std::vector<std::string>() : std::vector{unknown->step.doubt};
}

}  // namespace

bool Comparison::changes_structure() const {
  return std::ranges::any_of(graphs, &GraphComparison::changes_structure);
}

bool Comparison::is_slower() const {
  return std::ranges::any_of(graphs,
                             [](const GraphComparison& one) { return one.replay.pace == Pace::kSlower; }) ||
         std::ranges::any_of(steps, [](const StepComparison& one) { return one.step.pace == Pace::kSlower; });
}

Comparison compare(const Runs& runs, const ComparisonChoice& choice) {
  Comparison comparison{.graphs = pair_up(runs), .threshold = choice.threshold};
  const std::string mismatch = mismatch_of(runs);
  comparison.is_mismatch = !mismatch.empty();
  for (GraphComparison& pair : comparison.graphs) {
    if (pair.before == nullptr || pair.after == nullptr) continue;
    pair.diff =
        diff_graphs(view_of(*pair.before), view_of(*pair.after), Addresses::kIgnored, Replacements::kAlike);
    if (!mismatch.empty()) continue;
    judge_replays(pair, choice.threshold);
    find_changed_node_times(pair, choice.threshold);
  }
  if (mismatch.empty()) comparison.steps = compare_steps(runs, comparison.graphs, choice);
  comparison.cannot_tell = mismatch.empty() ? reasons_for_no_verdict(comparison) : std::vector{mismatch};
  return comparison;
}

}  // namespace ctrace
