// What the driver builds during one call, as CUPTI's resource callbacks announce it.
//
// They tell nothing but ids, and they also announce the driver's hidden graphs. The call's own handler knows
// which of these facts are the user's.
#pragma once

#include <cupti.h>

#include <unordered_map>
#include <vector>

#include "recording/executable_records.h"
#include "recording/graph_records.h"

namespace ctrace::injection {

// These follow the handle, so it must be one that the driver has just made or accepted.
GraphId id_of(CUgraph graph);
NodeId id_of(CUgraphNode node);

class Construction {
 public:
  struct NewNode {
    CUgraphNode handle;
    NodeId id;
  };

  void clear();
  void on_resource(CUpti_CallbackId callback, const CUpti_GraphData& data);

  // Nodes that are not copies of others.
  [[nodiscard]] const std::vector<NewNode>& new_nodes() const { return new_nodes_; }
  [[nodiscard]] const record::GraphCopies& copies() const { return copies_; }
  [[nodiscard]] std::vector<Dependency> dependencies_of(NodeId node) const;

  // A handle cannot be trusted before the call that destroys it, nor used after: its id is taken in between.
  void watch_destruction(CUgraphNode node) { watched_ = node; }
  [[nodiscard]] NodeId destroyed_id() const { return watched_id_; }

  // Instantiation copies every node, and then moves those of child graphs and conditional bodies into the
  // executable, which gives them new ids without a callback. Their handles stay, so asking again tells the
  // ids. A node that the driver replaces with one of its own passes its last id on.
  void begin_instantiation() { instantiating_ = true; }
  // Only after an instantiation that succeeded.
  [[nodiscard]] std::vector<record::RunningNode> running_nodes(ExecutableId executable) const;

 private:
  bool instantiating_ = false;
  CUgraphNode watched_ = nullptr;
  NodeId watched_id_{};
  std::vector<NewNode> new_nodes_;
  std::vector<record::Edge> edges_;
  record::GraphCopies copies_;
  std::unordered_map<CUgraphNode, size_t> live_copies_;  // in an instantiation: positions in copies_.nodes
};

}  // namespace ctrace::injection
