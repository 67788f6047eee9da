#include "model/graph.h"

#include <algorithm>

namespace ctrace {

const SharedNode* Graph::find(NodeId node) const {
  // Until a node is destroyed, its index is its position.
  if (const size_t index = index_of(node); index < nodes.size() && nodes[index]->id == node)
    return &nodes[index];
  const auto found = std::ranges::lower_bound(nodes, node, {}, &Node::id);
  return found != nodes.end() && (*found)->id == node ? &*found : nullptr;
}

const SharedNode* find_node(const Graphs& graphs, NodeId node) {
  const auto graph = graphs.find(graph_of(node));
  return graph == graphs.end() ? nullptr : graph->second.find(node);
}

std::string node_text(NodeId node) {
  return std::to_string(number(graph_of(node))) + ":" + std::to_string(index_of(node));
}

void overlay(LaunchAttributes& attributes, const LaunchAttributes& changes) {
  LaunchAttributes::fields(changes, [&](std::string_view changed, const auto& change) {
    using Field = std::remove_cvref_t<decltype(change)>;
    if (change == Field{}) return;
    LaunchAttributes::fields(attributes, [&](std::string_view name, auto& field) {
      if constexpr (std::is_same_v<decltype(field), Field&>) {
        if (name == changed) field = change;
      }
    });
  });
}

}  // namespace ctrace
