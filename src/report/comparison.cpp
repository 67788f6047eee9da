#include "report/comparison.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "analysis/naming.h"
#include "analysis/units.h"
#include "report/reports.h"
#include "report/text.h"

namespace ctrace {
namespace {

constexpr auto kPaces = std::to_array<std::string_view>({"unknown", "same", "slower", "faster"});

std::string label_of(const Profile& profile) {
  const std::optional<uint32_t>& rank = profile.process->identity.info.rank;
  return (rank ? fmt::format("rank {}: ", *rank) : "") + graph_label(*profile.process, profile.graph);
}

std::string change_text(Nanoseconds before, Nanoseconds after) {
  if (before == 0 && after != 0) return fmt::format("0 ns -> {} (new)", duration_text(after));
  return fmt::format(
      "{} -> {} ({:+.1f}%)", duration_text(before), duration_text(after),
      100 * static_cast<double>(after - before) / static_cast<double>(std::max<Nanoseconds>(before, 1)));
}

size_t differences_in(const GraphDiff& diff) {
  return diff.added.size() + diff.removed.size() + diff.changed.size() + diff.edges_added.size() +
         diff.edges_removed.size();
}

bool differs(const GraphComparison& pair) {
  return pair.changes_structure() || differences_in(pair.diff) != 0 || !pair.node_times.empty() ||
         !pair.layers.all.empty() || pair.replay.has_changed();
}

// "slower: replay 1.00 ms -> 1.20 ms (+20.0%), noise 2.10 us"
std::string verdict_text(const PaceVerdict& verdict, std::string_view what) {
  const std::string times = fmt::format("{} {}", what, change_text(verdict.before, verdict.after));
  if (verdict.pace == Pace::kUnknown)
    return "cannot tell: " + (verdict.before == 0 ? "" : times + ", but ") + verdict.doubt;
  const std::string_view small = verdict.is_under_threshold() ? "under the threshold" : "no change";
  return fmt::format("{}: {}, noise {}", verdict.has_changed() ? kPaces.at(number(verdict.pace)) : small,
                     times, duration_text(verdict.noise));
}

void add_layer_lines(std::vector<std::string>& lines, const LayerChanges& changes, size_t most) {
  for (const auto& [layer, line, layers] : changes.all | std::views::take(most)) {
    const std::string name = layer.name + (layers == 1 ? "" : " and " + count_text(layers - 1, "more layer"));
    const bool is_one_line = layer.before == line.before && layer.after == line.after;
    lines.push_back(is_one_line ? fmt::format("  {}{}: {}", name.empty() ? "" : name + ", ", line.name,
                                              change_text(line.before, line.after))
                                : fmt::format("  {}: {}; the largest change is at {}: {}", name,
                                              change_text(layer.before, layer.after), line.name,
                                              change_text(line.before, line.after)));
  }
  if (changes.all.size() > most)
    lines.push_back("  and " + count_text(changes.all.size() - most, "more layer"));
  if (!changes.all.empty() && std::abs(changes.drift - 1) >= 0.01)
    lines.push_back(fmt::format("  the other kernels changed by {:+.1f}%", 100 * (changes.drift - 1)));
}

std::string block_text(const std::string& heading, const std::vector<std::string>& lines) {
  std::string text = printable(heading) + "\n";
  for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  return text;
}

bool is_worth_showing(const StepComparison& steps) {
  return steps.step.has_changed() || steps.step.is_under_threshold() || !steps.layers.all.empty() ||
         (steps.step.pace == Pace::kUnknown && steps.step.before != 0);
}

std::string steps_text(const StepComparison& steps, bool is_named, size_t most) {
  std::vector<std::string> lines = {verdict_text(steps.step, "step")};
  add_layer_lines(lines, steps.layers, most);
  if (steps.is_estimate) {
    lines.push_back(
        fmt::format("graphs run in {} of {} steps before, and in {} of {} after; the estimated tracer "
                    "overhead is subtracted from both times",
                    count_text(steps.graph_steps[kBefore]), count_text(steps.counts[kBefore]),
                    count_text(steps.graph_steps[kAfter]), count_text(steps.counts[kAfter])));
  }
  return block_text(is_named ? "steps of " + steps.process->name() : "steps", lines);
}

// Drops changes that are a single node outside any layer, since the list of nodes shows those already.
LayerChanges beyond_nodes(const GraphComparison& pair) {
  LayerChanges changes = pair.layers;
  std::set<std::pair<Nanoseconds, Nanoseconds>> of_nodes;
  for (const GraphComparison::NodeChange& node : pair.node_times)
    of_nodes.emplace(pair.before->nodes[node.before].runs.median, pair.after->nodes[node.after].runs.median);
  std::erase_if(changes.all, [&](const LayerChange& change) {
    return change.layer.name.empty() && of_nodes.contains({change.line.before, change.line.after});
  });
  return changes;
}

std::string pair_text(const GraphComparison& pair, size_t most) {
  if (pair.before == nullptr || pair.after == nullptr) {
    const Profile& only = pair.before == nullptr ? *pair.after : *pair.before;
    return printable(fmt::format("{} {}, with {}", pair.before == nullptr ? "added" : "removed",
                                 label_of(only), count_text(only.nodes.size(), "node"))) +
           "\n";
  }
  const Profile& before = *pair.before;
  const Profile& after = *pair.after;
  std::vector<std::string> lines =
      difference_lines({*before.process, before.layout}, {*after.process, after.layout}, pair.diff, most);
  if (differences_in(pair.diff) > most)
    lines.push_back("and " + count_text(differences_in(pair.diff) - most, "more difference"));
  if (pair.replay.before != 0) lines.push_back(verdict_text(pair.replay, "replay"));
  const LayerChanges layers = beyond_nodes(pair);
  add_layer_lines(lines, layers, most);
  const size_t most_nodes = layers.all.empty() ? most : std::min<size_t>(most, 3);
  for (const GraphComparison::NodeChange& node : pair.node_times | std::views::take(most_nodes)) {
    lines.push_back(fmt::format(
        "  {}: {}", change_text(before.nodes[node.before].runs.median, after.nodes[node.after].runs.median),
        node_phrase(*after.process, after.node(node.after))));
  }
  if (pair.node_times.size() > most_nodes)
    lines.push_back("  and " + count_text(pair.node_times.size() - most_nodes, "more node"));
  return block_text(label_of(before) + (label_of(before) == label_of(after) ? "" : " -> " + label_of(after)),
                    lines);
}

Json graph_json(const Profile* profile) {
  if (profile == nullptr) return {};
  const Distribution& times = profile->replays.typical();
  return {{"graph", label_of(*profile)},
          {"id", number(profile->graph)},
          {"nodes", profile->nodes.size()},
          {"launches", profile->replays.launches},
          {"median ns", times.count == 0 ? Json() : Json(times.median)}};
}

Json node_json(const Profile& profile, uint32_t slot) {
  const Node& node = profile.node(slot);
  const NodeTime& time = profile.nodes[slot];
  const Origin& origin = profile.process->origin(node.created.origin);
  return {{"node", slot_text(profile.layout, slot)},
          {"name", node_label(*profile.process, *node.params)},
          {"origin", origin.text},
          {"median ns", time.is_timed() ? Json(time.runs.median) : Json()},
          {"module", cell_if_any(profile.process->module_path(origin)).json()},
          {"phase", cell_if_any(name_of(origin.phase)).json()}};
}

Json verdict_json(const PaceVerdict& verdict) {
  return {{"pace", kPaces.at(number(verdict.pace))},
          {"noise ns", verdict.pace == Pace::kUnknown ? Json() : Json(verdict.noise)},
          {"before ns", verdict.before == 0 ? Json() : Json(verdict.before)},
          {"after ns", verdict.before == 0 ? Json() : Json(verdict.after)},
          {"under the threshold", verdict.is_under_threshold()},
          {"cannot tell", cell_if_any(verdict.doubt).json()}};
}

Json layers_json(const LayerChanges& changes) {
  Json all = Json::array();
  for (const auto& [layer, line, layers] : changes.all) {
    all.push_back({{"layer", cell_if_any(layer.name).json()},
                   {"layers", layers},
                   {"before ns", layer.before},
                   {"after ns", layer.after},
                   {"line", line.name},
                   {"line before ns", line.before},
                   {"line after ns", line.after}});
  }
  return all;
}

Json steps_json(const StepComparison& steps) {
  Json json = {{"process", steps.process->name()},
               {"steps before", steps.counts[kBefore]},
               {"steps after", steps.counts[kAfter]},
               {"graph steps before", steps.graph_steps[kBefore]},
               {"graph steps after", steps.graph_steps[kAfter]},
               {"estimated", steps.is_estimate}};
  json.update(verdict_json(steps.step));
  json["layer times"] = layers_json(steps.layers);
  return json;
}

Json pair_json(const GraphComparison& pair) {
  const auto list = [](const auto& items, const auto& json_of) {
    Json all = Json::array();
    for (const auto& item : items) all.push_back(json_of(item));
    return all;
  };
  const auto edges = [&](const std::vector<GraphDiff::Edge>& some, const Profile* in) {
    return list(some, [&](const GraphDiff::Edge& edge) {
      return Json{{"from", node_json(*in, edge.from)}, {"to", node_json(*in, edge.to)}};
    });
  };
  const auto both = [&](const auto& node) {
    return Json{{"before", node_json(*pair.before, node.before)},
                {"after", node_json(*pair.after, node.after)}};
  };
  const auto with_fields = [&](const GraphDiff::Changed& node) {
    Json sides = both(node);
    sides["fields"] = list(node.fields, [](const FieldChange& field) {
      return Json{{"field", field.name}, {"before", field.before}, {"after", field.after}};
    });
    return sides;
  };
  Json json = {{"before", graph_json(pair.before)}, {"after", graph_json(pair.after)}};
  json.update(verdict_json(pair.replay));
  json.update(Json{
      {"nodes added", list(pair.diff.added, [&](uint32_t slot) { return node_json(*pair.after, slot); })},
      {"nodes removed",
       list(pair.diff.removed, [&](uint32_t slot) { return node_json(*pair.before, slot); })},
      {"nodes changed", list(pair.diff.changed, with_fields)},
      {"edges added", edges(pair.diff.edges_added, pair.after)},
      {"edges removed", edges(pair.diff.edges_removed, pair.before)},
      {"node times", list(pair.node_times, both)},
      {"layer times", layers_json(pair.layers)}});
  return json;
}

std::string conclusion_text(const Comparison& comparison) {
  const auto differing = static_cast<size_t>(std::ranges::count_if(comparison.graphs, differs));
  const std::string graphs = count_text(comparison.graphs.size(), "graph");
  std::string text;
  if (differing != 0) {
    text = fmt::format("{} of {} differ{}\n", count_text(differing), graphs, differing == 1 ? "s" : "");
  } else if (!comparison.graphs.empty()) {
    const bool has_small =
        std::ranges::any_of(comparison.graphs, &PaceVerdict::is_under_threshold, &GraphComparison::replay);
    const std::string limit = has_small ? fmt::format(" above {:g}%", 100 * comparison.threshold) : "";
    text = fmt::format("no difference{} in {}\n", comparison.cannot_tell.empty() ? limit : " of structure",
                       graphs);
  }
  const auto has_steps_that = [&](auto are) {
    return std::ranges::any_of(comparison.steps, are, &StepComparison::step);
  };
  if (has_steps_that([](const PaceVerdict& step) { return step.pace == Pace::kSlower; }))
    return text + "steps are slower\n";
  for (const std::string& reason : comparison.cannot_tell)
    text += "cannot tell whether the newer run is slower: " + printable(reason) + "\n";
  if (!comparison.cannot_tell.empty()) return text;
  if (has_steps_that([](const PaceVerdict& step) { return step.pace == Pace::kUnknown && step.before != 0; }))
    return text + "cannot tell whether steps are slower, so the exit status depends only on the graphs\n";
  if (comparison.graphs.empty()) text += "steps are not slower\n";
  return text;
}

}  // namespace

std::string comparison_text(const Comparison& comparison, size_t most) {
  std::vector<const GraphComparison*> shown;
  for (const GraphComparison& pair : comparison.graphs) {
    if (differs(pair) || pair.replay.is_under_threshold()) shown.push_back(&pair);
  }
  std::ranges::stable_sort(shown, std::greater(), [](const GraphComparison* pair) {
    return std::pair(pair->changes_structure() || pair->replay.pace == Pace::kSlower, differs(*pair));
  });
  std::string text;
  for (const GraphComparison* pair : shown | std::views::take(most)) text += pair_text(*pair, most) + "\n";
  for (const StepComparison& steps :
       comparison.steps | std::views::filter(is_worth_showing) | std::views::take(most))
    text += steps_text(steps, comparison.steps.size() > 1, most) + "\n";
  return text + conclusion_text(comparison);
}

Json comparison_json(const Comparison& comparison) {
  Json graphs = Json::array();
  for (const GraphComparison& pair : comparison.graphs) graphs.push_back(pair_json(pair));
  Json steps = Json::array();
  for (const StepComparison& one : comparison.steps) steps.push_back(steps_json(one));
  return {{"structure changed", comparison.changes_structure()},
          {"slower", comparison.is_slower()},
          {"cannot tell", comparison.cannot_tell},
          {"graphs", std::move(graphs)},
          {"steps", std::move(steps)}};
}

}  // namespace ctrace
