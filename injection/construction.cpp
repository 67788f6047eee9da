#include "injection/construction.h"

#include "injection/recorder.h"
#include "injection/vendor.h"

namespace ctrace::injection {

GraphId id_of(CUgraph graph) {
  uint32_t id = 0;
  if (graph != nullptr) cupti().get_graph_id(graph, &id);
  return GraphId{id};
}

NodeId id_of(CUgraphNode node) {
  uint64_t id = 0;
  if (node != nullptr) cupti().get_node_id(node, &id);
  return NodeId{id};
}

void Construction::clear() {
  if (instantiating_) live_copies_ = {};
  instantiating_ = false;
  watched_ = nullptr;
  watched_id_ = {};
  new_nodes_.clear();
  edges_.clear();
  copies_.graphs.clear();
  copies_.nodes.clear();
}

void Construction::on_resource(CUpti_CallbackId callback, const CUpti_GraphData& data) {
  switch (callback) {
    case CUPTI_CBID_RESOURCE_GRAPH_CREATED:
      copies_.graphs.push_back(id_of(data.graph));
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
      if (!instantiating_) new_nodes_.push_back({.handle = data.node, .id = id_of(data.node)});
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
      if (!new_nodes_.empty() && new_nodes_.back().handle == data.node) new_nodes_.pop_back();
      if (instantiating_) live_copies_[data.node] = copies_.nodes.size();
      copies_.nodes.push_back(
          {.original = id_of(data.originalNode), .copy = id_of(data.node), .handle = address_of(data.node)});
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED:
      if (!instantiating_)
        edges_.push_back({.to = id_of(data.node), .from = {.node = id_of(data.dependency)}});
      break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
      if (data.node == watched_) watched_id_ = id_of(data.node);
      if (const auto copy = live_copies_.extract(data.node))
        copies_.nodes[copy.mapped()].copy = id_of(data.node);
      break;
    default:
      break;
  }
}

std::vector<Dependency> Construction::dependencies_of(NodeId node) const {
  std::vector<Dependency> dependencies;
  for (const record::Edge& edge : edges_) {
    if (edge.to == node) dependencies.push_back(edge.from);
  }
  return dependencies;
}

std::vector<record::RunningNode> Construction::running_nodes(ExecutableId executable) const {
  std::vector<record::NodeCopy> copies = copies_.nodes;
  for (const auto& [handle, position] : live_copies_) copies[position].copy = id_of(handle);
  std::vector<record::RunningNode> running;
  running.reserve(copies.size());
  for (const record::NodeCopy& copy : copies) {
    if (number(graph_of(copy.copy)) == number(executable))
      running.push_back({.node = copy.original, .index = index_of(copy.copy)});
  }
  return running;
}

}  // namespace ctrace::injection
