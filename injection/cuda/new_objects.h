// The graphs, nodes and edges that the driver makes during one call, as the engine announces them.
//
// Only their ids are known, and the driver's hidden graphs are among them. The call's own handler knows
// which of these facts are the user's.
#pragma once

#include <unordered_map>
#include <vector>

#include "injection/cuda/ids.h"
#include "recording/executable_records.h"
#include "recording/graph_records.h"

namespace ctrace::injection {

class NewObjects {
 public:
  struct NewNode {
    CUgraphNode handle;
    NodeId id;
  };

  explicit NewObjects(const Ids& ids) : ids_(ids) {}

  void clear();
  void graph_created(CUgraph graph);
  void node_created(CUgraphNode node);
  void node_cloned(CUgraphNode node, CUgraphNode original);
  // For an engine that sees no handle of the copy.
  void node_copied(NodeId original, NodeId copy) {
    copies_.nodes.push_back({.original = original, .copy = copy});
  }
  void edge_created(CUgraphNode from, CUgraphNode to);
  void node_destroyed(CUgraphNode node);

  // Nodes that are not copies of others.
  [[nodiscard]] const std::vector<NewNode>& new_nodes() const { return new_nodes_; }
  [[nodiscard]] const record::GraphCopies& copies() const { return copies_; }
  [[nodiscard]] std::vector<Dependency> dependencies_of(NodeId node) const;

  // A handle cannot be trusted before the call that destroys it, nor used after: its id is taken in between.
  void watch_destruction(CUgraphNode node) { watched_ = node; }
  [[nodiscard]] bool follows_destruction() const { return instantiating_ || watched_ != nullptr; }
  [[nodiscard]] NodeId destroyed_id() const { return watched_id_; }

  // Instantiation copies every node, and then moves those of child graphs and conditional bodies into the
  // executable, which gives them new ids without a callback. Their handles stay, so asking again tells the
  // ids. A node that the driver replaces with one of its own passes its last id on.
  void begin_instantiation() { instantiating_ = true; }
  // Only after an instantiation that succeeded.
  [[nodiscard]] std::vector<record::RunningNode> running_nodes(ExecutableId executable) const;

 private:
  const Ids& ids_;
  bool instantiating_ = false;
  CUgraphNode watched_ = nullptr;
  NodeId watched_id_{};
  std::vector<NewNode> new_nodes_;
  std::vector<record::Edge> edges_;
  record::GraphCopies copies_;
  std::unordered_map<CUgraphNode, size_t> live_copies_;  // in an instantiation: positions in copies_.nodes
};

}  // namespace ctrace::injection
