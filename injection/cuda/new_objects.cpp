#include "injection/cuda/new_objects.h"

namespace ctrace::injection {

void NewObjects::clear() {
  if (instantiating_) live_copies_ = {};
  instantiating_ = false;
  watched_ = nullptr;
  watched_id_ = {};
  new_nodes_.clear();
  edges_.clear();
  copies_.graphs.clear();
  copies_.nodes.clear();
}

void NewObjects::graph_created(CUgraph graph) { copies_.graphs.push_back(ids_.of(graph)); }

void NewObjects::node_created(CUgraphNode node) {
  if (!instantiating_) new_nodes_.push_back({.handle = node, .id = ids_.of(node)});
}

void NewObjects::node_cloned(CUgraphNode node, CUgraphNode original) {
  if (!new_nodes_.empty() && new_nodes_.back().handle == node) new_nodes_.pop_back();
  if (instantiating_) live_copies_[node] = copies_.nodes.size();
  copies_.nodes.push_back({.original = ids_.of(original), .copy = ids_.of(node), .handle = address_of(node)});
}

void NewObjects::edge_created(CUgraphNode from, CUgraphNode to) {
  if (!instantiating_) edges_.push_back({.to = ids_.of(to), .from = {.node = ids_.of(from)}});
}

void NewObjects::node_destroyed(CUgraphNode node) {
  if (node == watched_) watched_id_ = ids_.of(node);
  if (const auto copy = live_copies_.extract(node)) copies_.nodes[copy.mapped()].copy = ids_.of(node);
}

std::vector<Dependency> NewObjects::dependencies_of(NodeId node) const {
  std::vector<Dependency> dependencies;
  for (const record::Edge& edge : edges_) {
    if (edge.to == node) dependencies.push_back(edge.from);
  }
  return dependencies;
}

std::vector<record::RunningNode> NewObjects::running_nodes(ExecutableId executable) const {
  std::vector<record::NodeCopy> copies = copies_.nodes;
  for (const auto& [handle, position] : live_copies_) copies[position].copy = ids_.of(handle);
  std::vector<record::RunningNode> running;
  running.reserve(copies.size());
  for (const record::NodeCopy& copy : copies) {
    if (number(graph_of(copy.copy)) == number(executable))
      running.push_back({.node = copy.original, .index = index_of(copy.copy)});
  }
  return running;
}

}  // namespace ctrace::injection
