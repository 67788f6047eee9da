#include "analysis/comparison/layer_times.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "analysis/naming.h"

namespace ctrace {
namespace {

using Branch = LayerTimes::Branch;

class ChangeFinder {
 public:
  ChangeFinder(const Branch& root, const std::array<size_t, 2>& measurements, double threshold)
      : measurements_(measurements), threshold_(threshold), whole_(times_of(root, kBefore).median) {
    constexpr size_t kFewestLines = 8;
    constexpr double kLargestDrift = 1.25;
    std::vector<double> ratios;
    for_each_line(root, [&](const std::string&, const Branch& line) {
      const LayerChange::Part part = part_of(line);
      if (part.before > 0 && part.after > 0)
        ratios.push_back(static_cast<double>(part.after) / static_cast<double>(part.before));
    });
    if (ratios.size() < kFewestLines) return;
    std::ranges::sort(ratios);
    const double median = ratios[ratios.size() / 2];
    if (std::max(median, 1 / median) <= kLargestDrift) drift_ = median;
  }

  [[nodiscard]] double drift() const { return drift_; }
  [[nodiscard]] double change_of(const LayerChange::Part& part) const {
    return static_cast<double>(part.after) - (drift_ * static_cast<double>(part.before));
  }
  [[nodiscard]] LayerChange::Part part_of(const Branch& branch) const {
    return {.name = branch.name,
            .before = times_of(branch, kBefore).median,
            .after = times_of(branch, kAfter).median};
  }

  // A layer is named in place of its parts if they leave much of its change unexplained, or are most of it.
  [[nodiscard]] std::vector<LayerChange> changes_in(const Branch& layer) const {
    std::vector<LayerChange> found;
    for (const Branch& inner : layer.layers | std::views::values)
      std::ranges::move(changes_in(inner), std::back_inserter(found));
    const LayerChange::Part own = part_of(layer);
    for (const Branch& line : layer.lines | std::views::values) {
      if (line.times[kBefore].empty() || line.times[kAfter].empty() || !has_changed(line)) continue;
      found.push_back({.layer = part_of(line), .line = part_of(line)});
      found.back().layer.name = layer.name;
    }
    if (layer.name.empty() || !has_changed(layer)) return found;
    double explained = 0;
    Nanoseconds covered = 0;
    for (const LayerChange& change : found) {
      explained += change_of(change.layer);
      covered += change.layer.before;
    }
    const bool is_own_line = found.size() == 1 && found[0].layer.name == layer.name;
    if (explained / change_of(own) >= 0.7 && !is_own_line &&
        (found.size() == 1 || 4 * covered < 3 * own.before))
      return found;
    return {{.layer = own, .line = most_changed_line(layer, change_of(own))}};
  }

 private:
  static void for_each_line(const Branch& layer, const auto& visit) {
    for (const auto& [key, line] : layer.lines) visit(key, line);
    for (const Branch& inner : layer.layers | std::views::values) for_each_line(inner, visit);
  }

  [[nodiscard]] Distribution times_of(const Branch& branch, Side side) const {
    std::vector<Nanoseconds> times = branch.times[side];
    times.resize(measurements_[side]);
    return distribution_of(std::move(times));
  }

  // It must also matter to the whole, and show in the fastest measurements, which nothing disturbed.
  [[nodiscard]] bool has_changed(const Branch& branch) const {
    constexpr Nanoseconds kLeastChange = 1000;
    constexpr size_t kFewestApart = 5;  // two sets of this size are disjoint by chance once in 126 times
    const Distribution a = times_of(branch, kBefore);
    const Distribution b = times_of(branch, kAfter);
    const double change = change_of({.name = {}, .before = a.median, .after = b.median});
    const bool are_apart = std::min(a.count, b.count) >= kFewestApart && (a.max < b.min || b.max < a.min);
    const Nanoseconds noise = are_apart ? 0 : 3 * (a.deviation + b.deviation);
    const Nanoseconds least = std::max({kLeastChange, whole_ / 500, noise});
    return std::abs(change) >
               std::max(static_cast<double>(least), threshold_ * static_cast<double>(a.median)) &&
           change_of({.name = {}, .before = a.min, .after = b.min}) / change >= 0.5;
  }

  [[nodiscard]] LayerChange::Part most_changed_line(const Branch& layer, double direction) const {
    std::map<std::string, LayerChange::Part> sums;
    for_each_line(layer, [&](const std::string& key, const Branch& line) {
      const LayerChange::Part part = part_of(line);
      LayerChange::Part& sum = sums[key];
      sum = {.name = part.name, .before = sum.before + part.before, .after = sum.after + part.after};
    });
    return std::ranges::max(sums | std::views::values, {},
                            [&](const LayerChange::Part& part) { return change_of(part) * direction; });
  }

  std::array<size_t, 2> measurements_;
  double threshold_;
  Nanoseconds whole_;
  double drift_ = 1;
};

// A line that changed in many layers is one change.
std::vector<LayerChange> join_by_line(const std::vector<LayerChange>& changes, const ChangeFinder& finder) {
  constexpr size_t kFewestLayers = 3;
  std::map<std::pair<std::string, bool>, std::vector<const LayerChange*>> by_line;
  std::vector<LayerChange> joined;
  for (const LayerChange& change : changes) {
    const double own = finder.change_of(change.line);
    if (own / finder.change_of(change.layer) >= 0.8) {
      by_line[{change.line.name, own > 0}].push_back(&change);
    } else {
      joined.push_back(change);
    }
  }
  for (const std::vector<const LayerChange*>& alike : by_line | std::views::values) {
    for (const LayerChange* change : alike) {
      if (alike.size() < kFewestLayers || change == alike.front()) {
        joined.push_back(*change);
        continue;
      }
      ++joined.back().layers;
      for (const auto part : {&LayerChange::layer, &LayerChange::line}) {
        (joined.back().*part).before += (change->*part).before;
        (joined.back().*part).after += (change->*part).after;
      }
    }
  }
  return joined;
}

std::string outermost_module(const Profile& profile, uint32_t slot) {
  const std::string& path =
      profile.process->module_path(profile.process->origin(profile.node(slot).created.origin));
  return path.substr(0, path.find('.'));
}

std::set<std::string> outermost_modules(const Profile& profile) {
  std::set<std::string> names;
  for (uint32_t slot = 0; slot < profile.nodes.size(); ++slot) names.insert(outermost_module(profile, slot));
  return names;
}

}  // namespace

void LayerTimes::follow_renaming(const Profile& before, const Profile& after, const GraphDiff& diff) {
  const std::set<std::string> older = outermost_modules(before);
  const std::set<std::string> newer = outermost_modules(after);
  if (older == newer || older.size() != newer.size()) return;
  std::map<std::string, std::string> names;
  for (uint32_t slot = 0; slot < diff.partner.size(); ++slot) {
    if (diff.partner[slot] == kNone) continue;
    const std::string name = outermost_module(after, diff.partner[slot]);
    if (names.try_emplace(outermost_module(before, slot), name).first->second != name) return;
  }
  new_names_ = std::move(names);
}

std::vector<Branch*> LayerTimes::branches_of(Side side, const Process& process, OriginId id,
                                             const std::string& operation) {
  constexpr size_t kDeepest = 32;
  const Origin& origin = process.origin(id);
  std::vector<Branch*> branches = {&root_};
  const auto enter = [&](const std::string& name) {
    if (branches.size() == kDeepest) return;
    branches.push_back(&branches.back()->layers[name]);
    branches.back()->name = name;
  };
  std::string module = process.module_path(origin);
  const auto renamed = new_names_.find(module.substr(0, module.find('.')));
  if (side == kBefore && renamed != new_names_.end())
    module.replace(0, renamed->first.size(), renamed->second);
  for (size_t end = 0; end < module.size();) {
    end = std::min(module.find('.', end + 1), module.size());
    enter(module.substr(0, end));
  }
  for (size_t i = 0; module.empty() && i < origin.ranges.size(); ++i)
    enter((i == 0 ? "" : branches.back()->name + " / ") + process.range_name(origin.ranges[i]));
  const std::string phase = origin.phase == Phase::kBackward ? ", backward" : "";
  const Frame frame = origin.frame.value_or(Frame());
  const std::string name = (frame.line != 0 ? frame.text() : operation) + phase;
  const std::string_view source = frame.line != 0 ? process.source_line(frame) : "";
  Branch& line = branches.back()->lines[source.empty() ? name : frame.function + std::string(source) + phase];
  line.name = name;
  branches.push_back(&line);
  return branches;
}

void LayerTimes::add(Side side, const std::vector<Branch*>& branches, Nanoseconds time) const {
  for (Branch* branch : branches) {
    branch->times[side].resize(measurements_[side]);
    branch->times[side].back() += time;
  }
}

constexpr size_t kMostMeasurements = 200;

void LayerTimes::add_replays(Side side, const Profile& profile) {
  const Process& process = *profile.process;
  std::vector<std::vector<Branch*>> by_slot(profile.nodes.size());
  for (size_t i = 0; i < profile.samples.size(); i += 1 + (profile.samples.size() / kMostMeasurements)) {
    ++measurements_[side];
    for (const Work& work : process.work_of(*profile.samples[i])) {
      if (work.slot == kNone) continue;
      const Node& node = profile.node(work.slot);
      if (by_slot[work.slot].empty())
        by_slot[work.slot] =
            branches_of(side, process, node.created.origin, node_label(process, *node.params));
      add(side, by_slot[work.slot], work.duration);
    }
  }
}

// Source locations in native code are only sampled, so there the kernel's name is used instead.
void LayerTimes::add_eager_work(Side side, const Steps& steps, std::span<const Step* const> some) {
  const Process& process = steps.process();
  std::map<std::tuple<OriginId, WorkKind, uint64_t>, std::vector<Branch*>> known;
  for (size_t i = 0; i < some.size(); i += 1 + (some.size() / kMostMeasurements)) {
    ++measurements_[side];
    for (const GpuRequest& request : steps.requests_of(*some[i])) {
      if (request.work == nullptr) continue;
      const OriginId origin = has_python_stack(process, request.origin) ? request.origin : OriginId{};
      std::vector<Branch*>& branches =
          known[{origin, request.work->kind,
                 request.is_kernel() ? request.work->bytes_or_shape : request.work->copy_kind}];
      if (branches.empty()) branches = branches_of(side, process, origin, work_label(process, *request.work));
      add(side, branches, request.duration());
    }
  }
}

LayerChanges LayerTimes::changes(double threshold) const {
  constexpr size_t kFewestToNameALayer = 3;
  const size_t fewest = std::ranges::min(measurements_);
  if (fewest < 2) return {};
  const ChangeFinder finder(root_, measurements_, threshold);
  LayerChanges found{.drift = finder.drift(), .beyond_drift = finder.change_of(finder.part_of(root_))};
  if (fewest >= kFewestToNameALayer) found.all = join_by_line(finder.changes_in(root_), finder);
  std::ranges::stable_sort(found.all, std::greater(), [&](const LayerChange& change) {
    return std::abs(finder.change_of(change.layer));
  });
  return found;
}

}  // namespace ctrace
