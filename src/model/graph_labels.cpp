// A label for each graph that is the same in every run: ids are not.
#include <algorithm>
#include <map>
#include <set>

#include "model/capture_variables.h"
#include "model/load_stages.h"

namespace ctrace {
namespace {

using Siblings = std::vector<const Graph*>;

// "decode" and " (runner.py:88)"
struct Family {
  std::string name;  // empty if it has none
  std::string place;
  auto operator<=>(const Family&) const = default;
};

std::string place_text(const std::optional<Frame>& frame) { return frame ? " (" + frame->place() + ")" : ""; }

Family plain_family(const Process& process, const Graph& graph) {
  const Origin& origin = process.origin(graph.created.origin);
  return {.name = origin.ranges.empty() ? "" : process.range_name(origin.ranges.back()),
          .place = place_text(origin.caller)};
}

Family family_of(const Process& process, const Graph& graph) {
  Family family = plain_family(process, graph);
  const Origin& origin = process.origin(graph.created.origin);
  if (!origin.caller || !is_users(*origin.caller)) family.place = place_text(origin.frame);
  // XLA captures each call of a library by itself.
  if (family.name.starts_with("XlaModule:#") || family.name.starts_with("Thunk:#")) {
    if (!origin.compiled_function.empty())
      family.name = (family.name.starts_with("Thunk") ? "library call in " : "") + origin.compiled_function;
    return family;
  }
  if (!graph.is_torch_compiles) return family;
  for (const Frame& frame : mixed_stack(process.source.stacks, process.strings, graph.created.origin)) {
    if (!is_users(frame) || frame.function.starts_with("wrap")) continue;  // a decorator's
    family.place = place_text(frame);
    break;
  }
  if (graph.only_holds_pool()) family.name = "memory pool of torch.compile";
  for (const SharedNode& node : graph.nodes) {
    const Origin& own = process.origin(node->created.origin);
    if (own.compiled_function.empty()) continue;
    family.name = std::string(name_of(own.phase)) + " of " + own.compiled_function;
    break;
  }
  return family;
}

uint64_t grid_at(const Graph& graph, size_t position) {
  const KernelNode* kernel =
      position < graph.nodes.size() ? graph.nodes[position]->as<KernelNode>() : nullptr;
  return kernel == nullptr ? 0 : kernel->grid.volume();
}

// The grid of the first kernel that distinguishes the most siblings, or their node counts if those
// distinguish more.
std::vector<std::string> telling_sizes(const Siblings& siblings) {
  constexpr size_t kFirstNodes = 64;
  std::vector<std::string> best(siblings.size());
  size_t most = 1;
  const auto consider = [&](const auto& size_of) {
    std::vector<std::string> sizes(siblings.size());
    std::ranges::transform(siblings, sizes.begin(), size_of);
    const size_t distinct = std::set(sizes.begin(), sizes.end()).size();
    if (distinct > most) std::tie(most, best) = std::pair(distinct, std::move(sizes));
  };
  for (size_t position = 0; position < kFirstNodes && most < siblings.size(); ++position) {
    if (std::ranges::any_of(siblings, [&](const Graph* graph) { return grid_at(*graph, position) == 0; }))
      continue;
    consider([&](const Graph* graph) { return " grid " + std::to_string(grid_at(*graph, position)); });
  }
  consider([](const Graph* graph) { return " size " + std::to_string(graph->node_count()); });
  return best;
}

// Appends a suffix only if it distinguishes more of the graphs than their labels already do.
void extend_if_telling(std::vector<std::string>& labels, const auto& suffix_of) {
  const auto distinct = [](const std::vector<std::string>& all) {
    return std::set(all.begin(), all.end()).size();
  };
  const size_t before = distinct(labels);
  if (before == labels.size()) return;
  std::vector<std::string> longer = labels;
  for (size_t i = 0; i < labels.size(); ++i) longer[i] += suffix_of(i);
  if (distinct(longer) > before) labels = std::move(longer);
}

void tell_apart_by_size_and_number(std::vector<std::string>& labels, const Siblings& siblings) {
  const std::vector<std::string> sizes = telling_sizes(siblings);
  extend_if_telling(labels, [&](size_t i) { return sizes[i]; });
  std::map<std::string, size_t> seen;
  for (std::string& label : labels) {
    if (const size_t nth = ++seen[label]; nth > 1) label += " #" + std::to_string(nth);
  }
}

std::vector<std::string> labels_of(const Process& process, const Family& family, const Siblings& siblings,
                                   const std::string& unnamed) {
  const TellingVariables variables = telling_variables(process, siblings);
  const std::string& other_name = variables.function.empty() ? unnamed : variables.function;
  std::vector<std::string> labels;
  labels.reserve(siblings.size());
  for (const std::string& values : variables.values)
    labels.push_back((family.name.empty() ? other_name : family.name) +
                     (values.empty() ? "" : "(" + values + ")") + family.place);
  const auto first_origin = [&](size_t i) -> const Origin& {
    return process.origin(siblings[i]->nodes.empty() ? OriginId{}
                                                     : siblings[i]->nodes.front()->created.origin);
  };
  const auto after = [](const char* words, std::string_view text) {
    return text.empty() ? "" : words + std::string(text);
  };
  extend_if_telling(labels, [&](size_t i) { return after(" ", name_of(first_origin(i).phase)); });
  extend_if_telling(labels,
                    [&](size_t i) { return after(" starting at ", process.module_path(first_origin(i))); });
  tell_apart_by_size_and_number(labels, siblings);
  return labels;
}

}  // namespace

void label_graphs(Process& process) {
  const std::string unnamed = process.identity.vulkan ? "command buffer" : "graph";
  const auto whole = [&](const Family& family) {
    return (family.name.empty() ? unnamed : family.name) + family.place;
  };
  std::map<Family, Siblings> families;
  std::map<Family, Siblings> plain_families;
  for (auto& [id, graph] : process.built.graphs) {
    if (graph.parent != NodeId{} || graph.created.origin == OriginId{}) continue;
    graph.is_torch_compiles = process.origin(graph.created.origin).is_in_cudagraph_trees;
    families[family_of(process, graph)].push_back(&graph);
    plain_families[plain_family(process, graph)].push_back(&graph);
  }
  for (const auto& [family, siblings] : families) {
    std::vector<std::string> labels = labels_of(process, family, siblings, unnamed);
    for (size_t i = 0; i < siblings.size(); ++i) {
      Graph& graph = process.built.graphs[siblings[i]->id];
      graph.label = std::move(labels[i]);
      graph.shared_label = whole(family);
    }
  }
  for (const auto& [family, siblings] : plain_families) {
    std::vector<std::string> labels(siblings.size(), whole(family));
    tell_apart_by_size_and_number(labels, siblings);
    for (size_t i = 0; i < siblings.size(); ++i)
      process.built.graphs[siblings[i]->id].plain_label = std::move(labels[i]);
  }
}

}  // namespace ctrace
