// A label for each graph that is the same in every run: ids are not.
#include <algorithm>
#include <map>
#include <set>

#include "model/load_stages.h"

namespace ctrace {
namespace {

// "decode (runner.py:88)"
std::string base_label(const Process& process, const Graph& graph) {
  const Origin& origin = process.origin(graph.created.origin);
  const char* unnamed = process.identity.vulkan ? "command buffer" : "graph";
  const std::string name = origin.ranges.empty() ? unnamed : process.range_name(origin.ranges.back());
  return name + (origin.frame ? " (" + origin.frame->place() + ")" : "");
}

uint64_t grid_at(const Graph& graph, size_t position) {
  const KernelNode* kernel =
      position < graph.nodes.size() ? graph.nodes[position]->as<KernelNode>() : nullptr;
  return kernel == nullptr ? 0 : kernel->grid.volume();
}

// The grid of the first kernel that tells the most siblings apart or, if that does better, their node counts.
std::vector<std::string> telling_sizes(const std::vector<const Graph*>& siblings) {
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
  consider([](const Graph* graph) { return " size " + std::to_string(graph->nodes.size()); });
  return best;
}

}  // namespace

void label_graphs(Process& process) {
  std::map<std::string, std::vector<const Graph*>> by_base;
  for (const auto& [id, graph] : process.built.graphs) {
    if (graph.parent == NodeId{} && graph.created.origin != OriginId{})
      by_base[base_label(process, graph)].push_back(&graph);
  }
  for (const auto& [base, siblings] : by_base) {
    const std::vector<std::string> sizes = telling_sizes(siblings);
    std::map<std::string, size_t> seen;
    for (size_t i = 0; i < siblings.size(); ++i) {
      const size_t nth = ++seen[sizes[i]];
      process.built.graphs[siblings[i]->id].label =
          base + sizes[i] + (nth == 1 ? "" : " #" + std::to_string(nth));
    }
  }
}

}  // namespace ctrace
