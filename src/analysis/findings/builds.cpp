#include "analysis/findings/builds.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/frameworks.h"
#include "analysis/graph_diff.h"
#include "analysis/kernel_pointers.h"
#include "analysis/naming.h"
#include "analysis/units.h"
#include "model/capture_variables.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

bool is_address(const FieldChange& field) {
  return field.before.starts_with("0x") || field.after.starts_with("0x");
}

// "grid (12 nodes), argument 0 (3 nodes)"
std::string commonest_fields(const GraphDiff& diff, bool of_addresses) {
  constexpr size_t kMost = 5;
  std::map<std::string, size_t> counts;
  for (const GraphDiff::Changed& change : diff.changed) {
    for (const FieldChange& field : change.fields) {
      if (is_address(field) == of_addresses) ++counts[field.name];
    }
  }
  std::vector<std::pair<std::string, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, size_t>::second);
  std::string text;
  for (const auto& [name, count] : sorted | std::views::take(kMost))
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", name, count_text(count, "node"));
  return text;
}

BuildDifferences::Kind most_significant_change(const GraphDiff& diff) {
  using Kind = BuildDifferences::Kind;
  Kind kind = diff.changes_structure() ? Kind::kSizes : Kind::kAddresses;
  for (const GraphDiff::Changed& change : diff.changed) {
    for (const FieldChange& field : change.fields) {
      if (!is_address(field))
        kind = std::max(
            kind, field.name.starts_with("argument") || field.name == "value" ? Kind::kValues : Kind::kSizes);
    }
  }
  return kind;
}

std::string quoted_source(const Process& process, OriginId id) {
  const std::optional<Frame>& frame = process.origin(id).frame;
  const std::string_view source = frame ? process.source_line(*frame) : "";
  return source.empty() ? "" : fmt::format(", by `{}`", source);
}

struct Cause {
  std::string text;
  OriginId tensor{};
};

// Where the memory at a changed address was allocated. A graph's own temporaries move too, and are skipped.
Cause source_of_address(const GraphView& after, const GraphDiff& diff) {
  const Process& process = after.process;
  std::unordered_map<Address, OriginId> tensors;
  for (const auto& held : process.evidence.all<record::BlockHeld>())
    tensors[held.block.address] = held.block.origin;
  for (const GraphDiff::Changed& change : diff.changed) {
    const Node& node = after.node(change.after);
    for (const NodePointer& pointer : node_pointers(process, node)) {
      if (std::ranges::count(change.fields, hex(pointer.address), &FieldChange::after) == 0) continue;
      const Allocation* allocation =
          process.memory.allocations.find(pointer.address, node.params_set.sequence);
      if (process.evidence.allocators.empty() && allocation != nullptr && !uses_pytorch(process))
        return {.text = "the new address is in memory that was allocated" +
                        at_place(process, allocation->allocated)};
      const OriginId origin = tensors[pointer.address];
      if (origin != OriginId{} &&
          std::ranges::none_of(
              mixed_stack(process.source.stacks, process.strings, origin),
              [](const Frame& frame) { return frame.file.ends_with("/cudagraph_trees.py"); }))
        return {
            .text = "a tensor that the graph uses keeps being replaced: the newest is the tensor allocated" +
                    at_place(process, {{.origin = origin}}) + quoted_source(process, origin),
            .tensor = origin};
    }
  }
  return {};
}

std::string differing_variables(const Process& process, GraphId before, GraphId after) {
  const std::array siblings = {&process.built.graphs.at(before), &process.built.graphs.at(after)};
  const TellingVariables variables = telling_variables(process, siblings);
  return variables.values[0].empty()
             ? ""
             : fmt::format("the program had {} at the earlier capture, and {} at the last one",
                           variables.values[0], variables.values[1]);
}

// torch.compile captures a backward graph on autograd's thread, which has none of the program's variables. So
// this goes back from both builds to the forward graphs of their steps.
std::string differing_variables(const Process& process, const Series& series, const Build& before,
                                const Build& after) {
  const ptrdiff_t furthest =
      series.is_torch_compiles ? std::min(&before - series.builds.data(), &after - &before - 1) : 0;
  for (ptrdiff_t back = 0; back <= furthest; ++back) {
    const Build& first = *(&before - back);
    const Build& second = *(&after - back);
    if (!first.has_nodes || !second.has_nodes) break;
    if (std::string text = differing_variables(process, first.graph, second.graph); !text.empty())
      return text;
  }
  return "";
}

size_t count_labels(const Process& process, const Series& series) {
  std::unordered_set<std::string_view> labels;
  for (const Build& build : series.builds) {
    if (build.has_nodes) labels.insert(process.built.graphs.at(build.graph).shared_label);
  }
  return std::max<size_t>(labels.size(), 1);
}

}  // namespace

LaunchOrder::LaunchOrder(std::vector<const Launch*> launches) {
  std::ranges::stable_sort(launches, {}, [](const Launch* launch) { return launch->moment.sequence; });
  entries_.reserve(launches.size());
  for (uint64_t count = 0; const Launch* launch : launches)
    entries_.push_back({.sequence = launch->moment.sequence, .count = count += launch->count});
}

uint64_t LaunchOrder::count_before(uint64_t sequence) const {
  const auto next = std::ranges::lower_bound(entries_, sequence, {}, &Entry::sequence);
  return next == entries_.begin() ? 0 : std::prev(next)->count;
}

uint64_t LaunchOrder::sequence_of(uint64_t nth) const {
  return std::ranges::upper_bound(entries_, nth, {}, &Entry::count)->sequence;
}

bool Series::never_settles() const {
  constexpr size_t kFewestBuilds = 8;
  if (launches.count() == 0) return false;
  const auto builds_after_first_launch = static_cast<size_t>(std::ranges::count_if(
      builds,
      [first = launches.sequence_of(0)](const Build& build) { return build.ready.sequence > first; }));
  if (builds_after_first_launch + 1 < kFewestBuilds) return false;
  const uint64_t before = launches.count_before(builds.back().ready.sequence);
  const size_t at_a_time = std::clamp<size_t>(builds.size() / kFewestBuilds, 1, builds_per_step);
  return launches.count() - before <=
         std::max(4 * before * at_a_time / builds_after_first_launch, launches.count() / 10);
}

std::vector<Series> series_of(const Process& process) {
  std::map<std::string, Series> by_origin;
  std::unordered_set<GraphId> seen;
  const auto add = [&](const auto& attempt) {
    const Executable* executable = process.executable(attempt.executable);
    const auto graph = process.built.graphs.find(attempt.graph);
    if (attempt.code != DriverResult{} || executable == nullptr || graph == process.built.graphs.end() ||
        graph->second.only_holds_pool())
      return;
    Series& series = by_origin[process.origin(graph->second.created.origin).text];
    series.is_torch_compiles = graph->second.is_torch_compiles;
    if (!seen.insert(attempt.graph).second) return series.further.push_back(executable);
    series.builds.push_back({.began = graph->second.created,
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
    std::vector<const Executable*> executables = series.further;
    for (const Build& build : series.builds) executables.push_back(build.executable);
    std::vector<const Launch*> launches;
    for (std::unordered_set<ExecutableId> counted; const Executable* executable : executables) {
      if (!counted.insert(executable->id).second) continue;
      for (const uint32_t launch : executable->launches) launches.push_back(&process.device.launches[launch]);
    }
    if (series.is_torch_compiles) series.builds_per_step = count_labels(process, series);
    series.origin = origin;
    series.launches = LaunchOrder(std::move(launches));
    all.push_back(std::move(series));
  }
  return all;
}

std::optional<SeriesTotals> totals_of(const Process& process, const Series& series) {
  const bool has_all = process.has_all_launches() && !process.part.lacks_rebuilds;
  SeriesTotals totals;
  uint64_t counted_until = 0;
  for (const auto& [first, stored] : process.coverage.build_totals) {
    if (has_all || process.origin(stored.origin).text != series.origin) continue;
    totals = {.builds = totals.builds + stored.builds,
              .launches = totals.launches + stored.launches,
              .cost = totals.cost + stored.cost,
              .span = std::max(totals.span, stored.span)};
    counted_until = std::max(counted_until, stored.last.sequence);
  }
  if (!has_all && counted_until == 0) return std::nullopt;
  const Build* previous = nullptr;
  std::unordered_set<ThreadId> threads;
  for (const Build& build : series.builds) {
    threads.insert(build.ready.thread);
    const Build* before = std::exchange(previous, &build);
    if (build.ready.sequence <= counted_until) continue;
    ++totals.builds;
    if (before == nullptr) continue;
    totals.cost += signed_time_between(build.began, build.ready);
    totals.span += signed_time_between(before->ready, build.ready);
  }
  totals.cost = std::max<Nanoseconds>(totals.cost, 0);
  totals.span = std::max<Nanoseconds>(totals.span, 0);
  totals.threads = threads.size();
  totals.launches += series.launches.count() - series.launches.count_before(counted_until);
  return totals;
}

std::string BuildDifferences::remedy(const Process& process) const {
  const bool is_python = !process.source.stacks.python.empty();
  switch (kind) {
    case Kind::kNothing:
      return "the graph is the same each time, so build it once and keep launching the first executable "
             "graph";
    case Kind::kAddresses:
      return is_python ? "keep the tensor at a fixed address: change it in place (copy_(), mul_()) instead "
                         "of replacing it" +
                             at_place(process, {{.origin = moved_tensor}})
                       : "keep the buffer at a fixed address, and copy new contents into it";
    case Kind::kValues:
      return is_python ? "keep the numbers that change in GPU tensors, and update those tensors in place"
                       : "keep the changing values in device memory, or set them with "
                         "cudaGraphExecKernelNodeSetParams";
    default:
      return "pad sizes up to a few fixed values, and keep one graph for each value";
  }
}

std::optional<BuildDifferences> recent_differences(const Process& process, const Series& series) {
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
    if (lines.empty())
      return {{.lines = {"the last build has the same nodes, sizes and pointers as an earlier one"}}};
    for (std::string& line : lines) line.insert(0, "the last build ");
    const BuildDifferences::Kind kind = most_significant_change(diff);
    constexpr auto kWhat =
        std::to_array<std::string_view>({"", "only addresses, in ", "values but not sizes, in ", ""});
    if (const std::string fields = commonest_fields(diff, kind == BuildDifferences::Kind::kAddresses);
        !fields.empty())
      lines.insert(lines.begin(),
                   fmt::format("what changes from build to build: {}{}", kWhat.at(number(kind)), fields));
    const Cause source =
        kind == BuildDifferences::Kind::kAddresses
            ? source_of_address(after, diff)
            : Cause{.text = differing_variables(process, series, build, newest_first.front())};
    if (!source.text.empty()) lines.insert(lines.begin(), source.text);
    return {{.kind = kind, .lines = std::move(lines), .moved_tensor = source.tensor}};
  }
  return std::nullopt;
}

}  // namespace ctrace
