// Numbers the program's graphs, nodes and executables, and announces new ones as CUPTI's callbacks would.
#pragma once

#include <map>
#include <unordered_map>

#include "injection/cuda/live_graphs.h"
#include "injection/cuda/new_objects.h"
#include "injection/wrappers/driver_api.h"
#include "injection/wrappers/wrapped_call.h"

namespace ctrace::injection {

// It follows no handle, and gives 0 for one that it has not seen made.
class Objects final : public Ids {
 public:
  explicit Objects(const DriverApi& api) : api_(api) {}

  [[nodiscard]] GraphId of(CUgraph graph) const override;
  [[nodiscard]] NodeId of(CUgraphNode node) const override;
  [[nodiscard]] ExecutableId of(CUgraphExec executable) const override;
  [[nodiscard]] uint32_t of(CUstream stream, CUcontext current, bool per_thread_default) const override;

  // What the call may destroy, to be asked before it: afterwards another thread may have been given the
  // handle.
  [[nodiscard]] uint64_t threatened_by(const WrappedCall& call) const;
  void announce(const WrappedCall& call, uint64_t threatened, NewObjects& made, LiveGraphs& live);
  // After a call that may have added nodes to that stream's capture.
  void announce_captured(CUstream stream, NewObjects& made);

 private:
  struct Graph {
    CUgraph handle = nullptr;
    std::vector<CUgraphNode> nodes{};  // by index; null once destroyed
    std::unordered_multimap<uint32_t, GraphId> nested{};
  };
  struct Announcement {
    NewObjects& made;
    LiveGraphs& live;
  };

  GraphId add_graph(CUgraph handle, Announcement to);
  NodeId add_node(GraphId graph, CUgraphNode handle);
  void announce_node(GraphId graph, CUgraphNode node, const std::vector<CUgraphNode>& dependencies,
                     NewObjects& made);
  GraphId announce_copy(CUgraph original, CUgraph copy, Announcement to);
  void announce_nested(const WrappedCall& call, CUgraphNode node, Announcement to);
  void announce_executable(CUgraphExec handle, GraphId graph, NewObjects& made);
  void follow_capture(const WrappedCall& call, Announcement to);
  void nest(NodeId parent, GraphId graph);
  void forget_graph(GraphId id, LiveGraphs& live);
  void forget_nested(NodeId parent, LiveGraphs& live);
  void forget_node(NodeId id);

  const DriverApi& api_;
  mutable Mutex<Lock::kObjects> mutex_;  // not held while the driver is asked
  uint32_t last_id_ = 0;                 // graphs and executables share their numbers, as under CUPTI
  std::unordered_map<GraphId, Graph> graphs_;
  std::map<std::pair<CUstream, uint32_t>, GraphId> captures_;  // by capture_key(); of graphs that they made
  std::unordered_map<CUgraph, GraphId> graph_ids_;
  std::unordered_map<CUgraphNode, NodeId> node_ids_;
  std::unordered_map<CUgraphExec, ExecutableId> executable_ids_;
};

}  // namespace ctrace::injection
