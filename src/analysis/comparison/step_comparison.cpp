// Compares whole steps, whatever graphs they launch.
#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <set>
#include <utility>

#include "analysis/comparison/comparison.h"
#include "analysis/steps/idle_times.h"

namespace ctrace {
namespace {

// The pairs of graphs that a step launches, which is the same in every run.
using KindKey = std::set<const GraphComparison*>;
using PairsByExecutable = std::unordered_map<const Executable*, const GraphComparison*>;
using KindShares = std::map<KindKey, double>;

// One process's steps in one recording.
struct SteppedRun {
  Steps steps;
  std::vector<std::pair<const Step*, KindKey>> in_order;  // those that sampling did not slow
  std::map<KindKey, std::vector<const Step*>> by_kind;

  SteppedRun(const Process& process, const std::string& range, const PairsByExecutable& pairs)
      : steps(process, range) {
    std::map<KindKey, size_t> counts;
    for (const Step* step : undisturbed(steps.each())) {
      KindKey key;
      for (const GpuRequest& request : steps.requests_of(*step)) {
        if (request.launch == nullptr) continue;
        const auto pair = pairs.find(process.executable(request.launch->executable));
        key.insert(pair == pairs.end() ? nullptr : pair->second);
      }
      ++counts[key];
      in_order.emplace_back(step, std::move(key));
    }
    // A few steps would each be their kind's median, and show no noise.
    constexpr size_t kFewestOfAKind = 5;
    for (auto& [step, key] : in_order) {
      if (counts.at(key) < kFewestOfAKind) key = {nullptr};
      by_kind[key].push_back(step);
    }
  }

  [[nodiscard]] Nanoseconds median_held_up() const {
    std::vector<Nanoseconds> times;
    for (const Step* step : in_order | std::views::keys) {
      std::vector<Nanoseconds> idle = untraced_idle_times(steps, *step);
      times.push_back(take_out_held_up(steps, *step, idle));
    }
    return distribution_of(std::move(times)).median;
  }

  [[nodiscard]] KindShares shares() const {
    KindShares shares;
    for (const auto& [key, some] : by_kind)
      shares[key] = static_cast<double>(some.size()) / static_cast<double>(in_order.size());
    return shares;
  }

  // Each step's time, scaled from its own kind's median to the mean over `mix`, so that the order in which a
  // server's requests arrived adds no noise.
  [[nodiscard]] std::vector<Nanoseconds> times(const KindShares& mix, bool untraced) const {
    std::vector<Nanoseconds> times;
    std::map<KindKey, std::vector<Nanoseconds>> of_kind;
    for (const auto& [step, key] : in_order)
      of_kind[key].push_back(times.emplace_back(untraced ? untraced_time(steps, *step) : step->time()));
    std::map<KindKey, double> medians;
    double mean = 0;
    double weight = 0;
    for (auto& [key, own] : of_kind) {
      if (!mix.contains(key)) continue;
      medians[key] = std::max<double>(static_cast<double>(distribution_of(std::move(own)).median), 1);
      mean += mix.at(key) * medians[key];
      weight += mix.at(key);
    }
    std::vector<Nanoseconds> scaled;
    for (size_t i = 0; i < times.size(); ++i) {
      if (const auto median = medians.find(in_order[i].second); median != medians.end())
        scaled.push_back(std::llround(static_cast<double>(times[i]) * (mean / weight / median->second)));
    }
    return scaled;
  }

  [[nodiscard]] Nanoseconds eager_operations(const KindKey& key) const {
    std::vector<Nanoseconds> counts;
    for (const Step* step : by_kind.at(key))
      counts.push_back(static_cast<Nanoseconds>(step->eager_operations));
    return distribution_of(std::move(counts)).median;
  }
};

using SteppedRuns = std::array<std::deque<SteppedRun>, 2>;

// The older run's shares of the kinds that both have. Empty unless those are nine tenths of each run's steps.
KindShares common_mix(const SteppedRun& before, const SteppedRun& after) {
  const KindShares newer = after.shares();
  KindShares common = before.shares();
  std::erase_if(common, [&](const auto& kind) {
    if (!newer.contains(kind.first)) return true;
    const Nanoseconds operations = before.eager_operations(kind.first);
    return 20 * std::abs(after.eager_operations(kind.first) - operations) > operations;
  });
  std::array<double, 2> sums{};
  for (const auto& [key, share] : common) sums = {sums[kBefore] + share, sums[kAfter] + newer.at(key)};
  return std::ranges::min(sums) >= 0.9 ? common : KindShares();
}

// Compares the eager work of one kind of step: of those that both sides have, the one with the most eager
// time.
LayerChanges eager_changes(const SteppedRuns& runs, double threshold) {
  const KindKey* chosen = nullptr;
  double most = 0;
  for (const auto& [key, some] : runs[kBefore].front().by_kind) {
    double eager = 0;
    for (const Step* step : some) eager += static_cast<double>(step->parts.eager);
    if (eager > most && runs[kAfter].front().by_kind.contains(key))
      std::tie(chosen, most) = std::pair(&key, eager);
  }
  LayerTimes times;
  for (const Side side : {kBefore, kAfter}) {
    for (const SteppedRun& run : runs[side]) {
      if (chosen != nullptr && run.by_kind.contains(*chosen))
        times.add_eager_work(side, run.steps, run.by_kind.at(*chosen));
    }
  }
  return times.changes(threshold);
}

// The host's speed differs far more from run to run than within one, so a change that the GPU's work does not
// account for must be larger.
void allow_for_host_speed(StepComparison& compared, const SteppedRuns& runs) {
  PaceVerdict& verdict = compared.step;
  double in_graphs = 0;
  for (const auto& [key, share] : runs[kAfter].front().shares()) {
    for (const GraphComparison* pair : key)
      in_graphs += pair != nullptr && pair->replay.has_changed() ? share * pair->replay.change() : 0;
  }
  if (!verdict.has_changed() ||
      (in_graphs + compared.layers.beyond_drift.value_or(0)) / verdict.change() >= 0.5)
    return;
  const bool has_several = std::min(runs[kBefore].size(), runs[kAfter].size()) > 1;
  if (has_several && verdict.are_fastest_alike)
    verdict.doubt_up_to(1,
                        "no kernel accounts for the change in step time, and the runs are equally fast at "
                        "their fastest; pass more recordings to --before and --after");
  if (has_several)
    return verdict.doubt_up_to(
        0.1, "no kernel accounts for the change in step time, and a host's speed varies by 10% between runs");
  verdict.doubt_up_to(
      compared.is_estimate ? 0.25 : 1,
      "no kernel accounts for the change in step time, and a host's speed varies between runs; "
      "pass several recordings to both --before and --after");
}

void allow_for_shared_gpu(PaceVerdict& verdict, const SteppedRuns& runs) {
  if (!verdict.has_changed()) return;
  std::vector<Nanoseconds> held_up;
  std::array<Nanoseconds, 2> medians{};
  for (const Side side : {kBefore, kAfter}) {
    for (const SteppedRun& run : runs[side]) held_up.push_back(run.median_held_up());
    medians[side] = distribution_of(std::exchange(held_up, {})).median;
  }
  if (static_cast<double>(medians[kAfter] - medians[kBefore]) / verdict.change() < 0.5) return;
  verdict.pace = Pace::kUnknown;
  verdict.doubt =
      "most of the change is time that launched work spent waiting for the GPU; another process may be using "
      "the GPU";
}

StepComparison compare_process(const SteppedRuns& runs, double threshold) {
  const KindShares mix = common_mix(runs[kBefore].front(), runs[kAfter].front());
  StepComparison compared{.process = &runs[kAfter].front().steps.process(), .is_estimate = mix.empty()};
  std::array<TimesByRun, 2> times;
  for (const Side side : {kBefore, kAfter}) {
    for (const SteppedRun& run : runs[side])
      times[side].push_back(run.times(mix.empty() ? run.shares() : mix, mix.empty()));
    const std::vector<Step>& all = runs[side].front().steps.all();
    compared.counts[side] = all.size();
    compared.graph_steps[side] =
        all.size() - static_cast<size_t>(std::ranges::count(all, 0, &Step::launches));
  }
  compared.step = judge_pace(times[kBefore], times[kAfter], threshold, "steps");
  if (std::ranges::equal(compared.graph_steps, std::array<size_t, 2>{}) || !mix.empty())
    compared.layers = eager_changes(runs, threshold);
  allow_for_shared_gpu(compared.step, runs);
  allow_for_host_speed(compared, runs);
  return compared;
}

// By rank, and then by their order among those of that rank that used the GPU.
using Place = std::pair<uint32_t, size_t>;
std::map<Place, const Process*> working_processes(const RecordedRun& run) {
  std::map<Place, const Process*> found;
  std::map<uint32_t, size_t> counts;
  for (const Process& process : run.processes) {
    const uint32_t rank = process.identity.info.rank.value_or(0);
    if (process.has_gpu_work()) found[{rank, counts[rank]++}] = &process;
  }
  return found;
}

}  // namespace

std::vector<StepComparison> compare_steps(const Runs& runs, std::span<const GraphComparison> graphs,
                                          const ComparisonChoice& choice) {
  PairsByExecutable pairs;
  for (const GraphComparison& pair : graphs) {
    for (const Profile* profile : pair.in_each_run | std::views::join) pairs[profile->executable] = &pair;
  }
  std::map<Place, std::array<std::vector<const Process*>, 2>> places;
  for (const Side side : {kBefore, kAfter}) {
    for (const RecordedRun& run : runs[side]) {
      for (const auto& [place, process] : working_processes(run)) places[place][side].push_back(process);
    }
  }
  std::vector<StepComparison> compared;
  for (const auto& processes : places | std::views::values) {
    SteppedRuns stepped;
    for (const Side side : {kBefore, kAfter}) {
      for (const Process* process : processes[side]) {
        if (stepped[side].emplace_back(*process, choice.step, pairs).in_order.empty())
          stepped[side].pop_back();
      }
    }
    if (!stepped[kBefore].empty() && !stepped[kAfter].empty())
      compared.push_back(compare_process(stepped, choice.threshold));
  }
  return compared;
}

}  // namespace ctrace
