// Graphs as the user built them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/moment.h"
#include "recording/graph_records.h"

namespace ctrace {

// Graphs nested deeper than this are left out. The driver recurses too, so no real program comes near it.
inline constexpr unsigned kDeepestNesting = 200;

// Immutable once shared: an edit replaces the node, so executables keep the state that they were instantiated
// from.
struct Node {
  NodeId id{};
  NodeId made_as{};  // in a child node's copy of a graph, the user's original node; otherwise `id`
  Address handle{};
  bool captured = false;
  Moment created;     // for a copy: when its original was created
  Moment params_set;  // the same, unless they were set later
  SharedParams params;
  std::vector<Dependency> dependencies;
  std::vector<GraphId> nested;  // a child node's graph, or a conditional node's bodies
  uint64_t last_freed = 0;      // the sequence number at which it last lost a dependent

  template <class Type>
  [[nodiscard]] const Type* as() const {
    return std::get_if<Type>(params.get());
  }
  // Whether CUPTI reports its work.
  [[nodiscard]] bool is_timed() const {
    return as<KernelNode>() != nullptr || as<CopyNode>() != nullptr || as<MemsetNode>() != nullptr;
  }
};
using SharedNode = std::shared_ptr<const Node>;

// A destroyed graph keeps its last state.
struct Graph {
  GraphId id{};
  Moment created;
  std::optional<Moment> destroyed;
  GraphId cloned_from{};
  std::string label;               // empty without an origin, and for a nested graph
  std::string shared_label;        // without the suffix that distinguishes it from similar graphs
  std::string plain_label;         // without variables and compiled functions, as release 1.0 gave it
  bool is_torch_compiles = false;  // torch.compile checks the addresses of its inputs itself
  NodeId parent{};                 // the node that it is nested in
  std::vector<SharedNode> nodes;   // by id
  uint32_t nodes_left_out = 0;     // after those, in a Part without nodes
  std::vector<record::ConditionalHandleCreated> conditional_handles;

  [[nodiscard]] size_t node_count() const { return nodes.size() + nodes_left_out; }
  // torch.compile captures an empty graph, which it never launches, to keep its memory pool alive.
  [[nodiscard]] bool only_holds_pool() const { return is_torch_compiles && node_count() == 0; }
  [[nodiscard]] const SharedNode* find(NodeId node) const;
};
using Graphs = std::map<GraphId, Graph>;

// Null if there is no such node.
const SharedNode* find_node(const Graphs& graphs, NodeId node);

// "GRAPH:INDEX"
std::string node_text(NodeId node);

// Copies the attributes that are set in `changes`.
void overlay(LaunchAttributes& attributes, const LaunchAttributes& changes);

}  // namespace ctrace
