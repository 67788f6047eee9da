// Applies the records of graph building to graphs, in the order in which they happened.
#pragma once

#include <functional>

#include "model/graph.h"

namespace ctrace {

// Each function returns false if the record names something that was never seen.
class GraphEditor {
 public:
  explicit GraphEditor(Graphs& graphs) : graphs_(graphs) {}

  Graph& create(GraphId id, const Moment& moment);

  bool apply(const record::GraphCreated& created, const Moment& moment);
  bool apply(const record::GraphDestroyed& destroyed, const Moment& moment);
  bool apply(const record::GraphCloned& cloned, const Moment& moment);
  bool apply(const record::NodeAdded& added, const Moment& moment);
  bool apply(const record::NodeParamsSet& set, const Moment& moment);
  bool apply(const record::NodeAttributesSet& set, const Moment& moment);
  bool apply(const record::NodeAttributesCopied& copied, const Moment& moment);
  bool apply(const record::NodeDestroyed& destroyed, const Moment& moment);
  bool apply(const record::EdgesChanged& changed, const Moment& moment);
  bool apply(const record::ConditionalHandleCreated& created, const Moment& moment);

 private:
  class Copier;

  bool edit(NodeId id, const std::function<void(Node&)>& change);
  bool edit_attributes(NodeId id, const std::function<void(LaunchAttributes&)>& change);
  bool nest(Node& node, const record::GraphCopies& nested, const Moment& moment);

  Graphs& graphs_;
};

// The parameters that a node has after `set`: a kernel keeps its attributes.
SharedParams params_after(const Node& node, const record::NodeParamsSet& set);

}  // namespace ctrace
