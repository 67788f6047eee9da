#include "analysis/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "analysis/match.h"
#include "analysis/naming.h"

namespace ctrace {
namespace {

constexpr size_t kFewestLaunches = 10;
constexpr size_t kFewestSamples = 3;

GraphView view_of(const Profile& profile) { return {.process = *profile.process, .layout = profile.layout}; }

// Both are equal for the same graph in two runs, whatever the order of its nodes.
uint64_t hash_of_fields(const Profile& profile) {
  FieldReader reader(*profile.process, Addresses::kIgnored);
  uint64_t sum = 0;
  for (const Layout::Slot& slot : profile.layout.slots) {
    uint64_t hash = 0;
    for (const Field& field : reader.fields_of(*slot.node))
      hash = mix_hash(hash, std::hash<std::string>()(field.value));
    sum += hash;
  }
  return sum;
}

uint64_t hash_of_grids(const Profile& profile) {
  uint64_t sum = 0;
  for (const Layout::Slot& slot : profile.layout.slots) {
    const auto* kernel = slot.node->as<KernelNode>();
    sum += mix_hash(std::hash<std::string>()(node_label(*profile.process, *slot.node->params)),
                    kernel == nullptr ? 0 : kernel->grid.volume());
  }
  return sum;
}

void pair_equal(std::vector<GraphComparison>& pairs, std::vector<const Profile*>& newer,
                uint64_t (*hash_of)(const Profile&)) {
  const auto key_of = [&](const Profile& profile) {
    return mix_hash(hash_of(profile), profile.process->identity.info.rank.value_or(0));
  };
  std::unordered_map<uint64_t, std::deque<size_t>> alike;
  for (size_t i = 0; i < newer.size(); ++i) alike[key_of(*newer[i])].push_back(i);
  for (GraphComparison& pair : pairs) {
    if (pair.after != nullptr) continue;
    std::deque<size_t>& twins = alike[key_of(*pair.before)];
    if (twins.empty()) continue;
    pair.after = std::exchange(newer[twins.front()], nullptr);
    twins.pop_front();
  }
  std::erase(newer, nullptr);
}

std::vector<const Profile*> in_order_of_creation(const std::vector<Profile>& profiles) {
  std::vector<const Profile*> all(profiles.size());
  std::ranges::transform(profiles, all.begin(), [](const Profile& profile) { return &profile; });
  std::ranges::stable_sort(
      all, {}, [](const Profile* profile) { return std::pair(profile->process, profile->graph); });
  return all;
}

// Graphs that have changed: each of the older ones takes the most similar, the earliest among equals.
void pair_changed(std::vector<GraphComparison>& pairs, const std::vector<const Profile*>& newer) {
  constexpr size_t kMostCompared = 512;
  const bool only_pair =
      newer.size() == 1 && std::ranges::count(pairs, nullptr, &GraphComparison::after) == 1;
  std::deque<std::pair<const Profile*, Ingredients>> left;
  for (const Profile* profile : newer) left.emplace_back(profile, Ingredients(view_of(*profile)));
  for (GraphComparison& pair : pairs) {
    if (pair.after != nullptr) continue;
    const Ingredients ingredients(view_of(*pair.before));
    auto best = left.end();
    double most = only_pair ? -1 : 0.5;
    for (auto other = left.begin();
         other != left.begin() + static_cast<ptrdiff_t>(std::min(left.size(), kMostCompared)); ++other) {
      const bool same_rank =
          other->first->process->identity.info.rank == pair.before->process->identity.info.rank;
      const double similarity = ingredients.similarity(other->second) - (same_rank ? 0 : 0.25);
      if (similarity > most) std::tie(best, most) = std::pair(other, similarity);
    }
    if (best == left.end()) continue;
    pair.after = best->first;
    left.erase(best);
  }
  for (const auto& [profile, ingredients] : left) pairs.push_back({.before = nullptr, .after = profile});
}

std::vector<GraphComparison> pair_up(const std::vector<Profile>& before, const std::vector<Profile>& after) {
  std::vector<GraphComparison> pairs;
  for (const Profile* profile : in_order_of_creation(before))
    pairs.push_back({.before = profile, .after = nullptr});
  std::vector<const Profile*> newer = in_order_of_creation(after);
  pair_equal(pairs, newer, hash_of_fields);
  pair_equal(pairs, newer, hash_of_grids);
  pair_changed(pairs, newer);
  return pairs;
}

// What makes two runs' times incomparable, or "".
std::string mismatch(const Process& before, const Process& after) {
  const auto gpu_of = [](const Process& process) {
    return process.device.devices.empty() ? "an unknown GPU" : process.device.devices.begin()->second;
  };

  if (gpu_of(before) != gpu_of(after))
    return fmt::format("one ran on {} and the other on {}", gpu_of(before), gpu_of(after));
  if (before.graph_trace() != after.graph_trace())
    return fmt::format("one has --graph-trace={} and the other {}", before.graph_trace(),
                       after.graph_trace());
  return "";
}

void judge_pace(GraphComparison& pair, double threshold) {
  const ReplayTimes& a = pair.before->replays;
  const ReplayTimes& b = pair.after->replays;
  if ((a.whole.count == 0) != (b.whole.count == 0) ||
      std::min(a.typical().count, b.typical().count) < kFewestLaunches)
    return;
  const double noise =
      std::sqrt(std::pow(a.typical().doubt, 2) + std::pow(b.typical().doubt, 2));  // hypot needs glibc 2.35
  const double least = threshold * static_cast<double>(a.typical().median);
  const auto change = static_cast<double>(b.typical().median - a.typical().median);
  pair.noise = std::llround(noise);
  if (std::abs(change) > std::max(noise, least)) {
    pair.pace = change > 0 ? Pace::kSlower : Pace::kFaster;
  } else if (noise <= least || least == 0) {
    pair.pace = Pace::kSame;
  }
}

// With so few samples, noise is taken as their whole range. A node must also matter to its graph.
void find_changed_node_times(GraphComparison& pair, double threshold) {
  constexpr Nanoseconds kLeastChange = 1000;
  const bool graph_changed = pair.pace == Pace::kSlower || pair.pace == Pace::kFaster;
  const Nanoseconds least = std::max(kLeastChange, pair.before->node_time / (graph_changed ? 1000 : 50));
  const auto change_of = [&](const GraphComparison::NodeChange& node) {
    return std::abs(pair.after->nodes[node.after].runs.median - pair.before->nodes[node.before].runs.median);
  };
  for (uint32_t slot = 0; slot < pair.diff.partner.size(); ++slot) {
    const GraphComparison::NodeChange node{.before = slot, .after = pair.diff.partner[slot]};
    if (node.after == kNone) continue;
    const Distribution& a = pair.before->nodes[node.before].runs;
    const Distribution& b = pair.after->nodes[node.after].runs;
    if (std::min(a.count, b.count) >= kFewestSamples && (a.max < b.min || b.max < a.min) &&
        change_of(node) >= least &&
        static_cast<double>(change_of(node)) > threshold * static_cast<double>(a.median))
      pair.node_times.push_back(node);
  }
  std::ranges::stable_sort(pair.node_times, std::greater(), change_of);
}

}  // namespace

bool Comparison::changes_structure() const {
  return std::ranges::any_of(graphs, &GraphComparison::changes_structure);
}

bool Comparison::is_slower() const {
  return std::ranges::find(graphs, Pace::kSlower, &GraphComparison::pace) != graphs.end();
}

Comparison compare(const std::vector<Profile>& before, const std::vector<Profile>& after, double threshold) {
  Comparison comparison{.graphs = pair_up(before, after), .cannot_tell = {}};
  double judged = 0;
  double not_judged = 0;
  double unpaired = 0;
  for (GraphComparison& pair : comparison.graphs) {
    if (pair.before == nullptr || pair.after == nullptr) {
      if (pair.after != nullptr) unpaired += static_cast<double>(pair.after->replays.typical().total);
      continue;
    }
    pair.diff = diff_graphs(view_of(*pair.before), view_of(*pair.after), Addresses::kIgnored);
    if (const std::string reason = mismatch(*pair.before->process, *pair.after->process); !reason.empty()) {
      comparison.cannot_tell = {reason};
      continue;
    }
    judge_pace(pair, threshold);
    find_changed_node_times(pair, threshold);
    (pair.pace == Pace::kUnknown ? not_judged : judged) += static_cast<double>(
        std::max(pair.before->replays.typical().total, pair.after->replays.typical().total));
  }
  if (comparison.cannot_tell.empty() && unpaired > (judged + not_judged) / 10)
    comparison.cannot_tell = {"over a tenth of the newer run's time is in graphs that the older lacks"};
  // Graphs that ran only in warm-up need no verdict.
  if (comparison.cannot_tell.empty() && (judged == 0 || not_judged > judged / 10)) {
    comparison.cannot_tell = {fmt::format(
        "{} too few launches: each needs {} in both runs, and more if its times vary by more than the "
        "threshold",
        judged == 0 ? "the graphs have" : "graphs that take over a tenth of the time have", kFewestLaunches)};
  }
  return comparison;
}

}  // namespace ctrace
