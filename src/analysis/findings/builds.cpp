#include "analysis/findings/builds.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/graph_diff.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

// "grid (12 nodes), argument 0 (3 nodes)"
std::string commonest_fields(const GraphDiff& diff) {
  constexpr size_t kMost = 5;
  std::map<std::string, size_t> counts;
  for (const GraphDiff::Changed& change : diff.changed) {
    for (const FieldChange& field : change.fields) ++counts[field.name];
  }
  std::vector<std::pair<std::string, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, size_t>::second);
  std::string text;
  for (const auto& [name, count] : sorted | std::views::take(kMost))
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", name, count_text(count, "node"));
  return text;
}

}  // namespace

bool Series::never_settles() const {
  constexpr size_t kFewestBuilds = 8;
  if (launches.empty()) return false;
  const auto builds_after_first_launch = static_cast<size_t>(std::ranges::count_if(
      builds, [&](const Build& build) { return build.ready.sequence > launches.front(); }));
  if (builds_after_first_launch + 1 < kFewestBuilds) return false;
  const auto before = static_cast<size_t>(std::ranges::lower_bound(launches, builds.back().ready.sequence) -
                                          launches.begin());
  return launches.size() - before <= std::max(4 * before / builds_after_first_launch, launches.size() / 10);
}

std::vector<Series> series_of(const Process& process) {
  std::map<std::string, Series> by_origin;
  std::unordered_set<GraphId> seen;
  const auto add = [&](const auto& attempt) {
    const Executable* executable = process.executable(attempt.executable);
    const auto graph = process.built.graphs.find(attempt.graph);
    if (attempt.code != DriverResult{} || executable == nullptr || graph == process.built.graphs.end() ||
        !seen.insert(attempt.graph).second)
      return;
    by_origin[process.origin(graph->second.created.origin).text].builds.push_back(
        {.began = graph->second.created,
         .ready = attempt.moment,
         .executable = executable,
         .graph = attempt.graph});
  };
  std::ranges::for_each(process.built.instantiations, add);
  std::ranges::for_each(process.built.updates, add);
  for (const Rebuild& rebuild : process.built.rebuilds) {
    if (const Executable* executable = process.executable(rebuild.executable)) {
      by_origin[process.origin(rebuild.began.origin).text].builds.push_back({.began = rebuild.began,
                                                                             .ready = rebuild.updated,
                                                                             .executable = executable,
                                                                             .graph = rebuild.graph,
                                                                             .has_nodes = false});
    }
  }

  std::vector<Series> all;
  for (auto& [origin, series] : by_origin) {
    std::ranges::sort(series.builds, {}, [](const Build& build) { return build.ready.sequence; });
    for (std::unordered_set<const Executable*> counted; const Build& build : series.builds) {
      if (!counted.insert(build.executable).second) continue;
      for (const uint32_t launch : build.executable->launches)
        series.launches.push_back(process.device.launches[launch].moment.sequence);
    }
    series.origin = origin;
    std::ranges::sort(series.launches);
    all.push_back(std::move(series));
  }
  return all;
}

std::optional<SeriesTotals> totals_of(const Process& process, const Series& series) {
  SeriesTotals totals;
  uint64_t counted_until = 0;
  for (const auto& [first, stored] : process.coverage.build_totals) {
    if (process.has_all_launches() || process.origin(stored.origin).text != series.origin) continue;
    totals = {.builds = totals.builds + stored.builds,
              .launches = totals.launches + stored.launches,
              .cost = totals.cost + stored.cost,
              .span = std::max(totals.span, stored.span)};
    counted_until = std::max(counted_until, stored.last.sequence);
  }
  if (!process.has_all_launches() && counted_until == 0) return std::nullopt;
  const Build* previous = nullptr;
  for (const Build& build : series.builds) {
    const Build* before = std::exchange(previous, &build);
    if (build.ready.sequence <= counted_until) continue;
    ++totals.builds;
    if (before == nullptr) continue;
    totals.cost += time_between(build.began, build.ready);
    totals.span += time_between(before->ready, build.ready);
  }
  totals.launches +=
      static_cast<uint64_t>(series.launches.end() - std::ranges::lower_bound(series.launches, counted_until));
  return totals;
}

std::optional<std::vector<std::string>> recent_differences(const Process& process, const Series& series) {
  constexpr size_t kFurthestBack = 64;
  const auto layout_of = [](const Build& build) { return build.executable->layout_at(build.ready.sequence); };
  auto newest_first = series.builds | std::views::reverse | std::views::filter(&Build::has_nodes);
  if (newest_first.empty()) return std::nullopt;
  const Layout last = layout_of(newest_first.front());
  const GraphView after{process, last};
  const Ingredients ingredients(after);
  for (const Build& build : newest_first | std::views::drop(1) | std::views::take(kFurthestBack)) {
    const Layout earlier = layout_of(build);
    const GraphView before{process, earlier};
    if (!ingredients.is_near(Ingredients(before))) continue;
    const GraphDiff diff = diff_graphs(before, after, Addresses::kCompared);
    std::vector<std::string> lines = difference_lines(before, after, diff, 2);
    if (lines.empty()) return {{"the last build has the same nodes, sizes and pointers as an earlier one"}};
    for (std::string& line : lines) line.insert(0, "the last build ");
    if (!diff.changed.empty())
      lines.insert(lines.begin(), "what changes from build to build: " + commonest_fields(diff));
    return lines;
  }
  return std::nullopt;
}

}  // namespace ctrace
