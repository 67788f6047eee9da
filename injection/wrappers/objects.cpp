#include "injection/wrappers/objects.h"

#include <algorithm>
#include <utility>

#include "injection/host/threads.h"

namespace ctrace::injection {
namespace {

template <class Map>
Map::mapped_type id_in(const Map& ids, typename Map::key_type handle) {
  const auto found = ids.find(handle);
  return found == ids.end() ? typename Map::mapped_type{} : found->second;
}

template <class Map>
void erase_id(Map& ids, typename Map::key_type handle, typename Map::mapped_type id) {
  if (id_in(ids, handle) == id) ids.erase(handle);
}

std::pair<CUstream, uint32_t> capture_key(CUstream stream) {
  return {stream, stream == CU_STREAM_PER_THREAD ? this_thread_id() : 0};
}

// Null for the calls that have a struct of their own for each type of node.
const CUgraphNodeParams* general_params(const WrappedCall& call) {
  if (call.is(Role::kSetsNode)) return call.argument<const CUgraphNodeParams*>(1);
  if (call.function.name != "cuGraphAddNode") return nullptr;
  const bool has_edge_data = call.function.name != kWrappedNames[call.index];
  return call.argument<const CUgraphNodeParams*>(has_edge_data ? 5 : 4);
}

}  // namespace

GraphId Objects::of(CUgraph graph) const {
  const std::scoped_lock lock(mutex_);
  return id_in(graph_ids_, graph);
}

NodeId Objects::of(CUgraphNode node) const {
  const std::scoped_lock lock(mutex_);
  return id_in(node_ids_, node);
}

ExecutableId Objects::of(CUgraphExec executable) const {
  const std::scoped_lock lock(mutex_);
  return id_in(executable_ids_, executable);
}

uint32_t Objects::of(CUstream stream, CUcontext /*current*/, bool per_thread_default) const {
  unsigned long long id = 0;
  api_.stream_id(stream == nullptr && per_thread_default ? CU_STREAM_PER_THREAD : stream, &id);
  return static_cast<uint32_t>(id);
}

GraphId Objects::add_graph(CUgraph handle, Announcement to) {
  std::unique_lock lock(mutex_);
  const GraphId id = graph_ids_[handle] = GraphId{++last_id_};
  graphs_[id] = {.handle = handle};
  to.live.add_graph(handle, id);
  lock.unlock();
  to.made.graph_created(handle);
  return id;
}

NodeId Objects::add_node(GraphId graph, CUgraphNode handle) {
  const std::scoped_lock lock(mutex_);
  std::vector<CUgraphNode>& nodes = graphs_[graph].nodes;
  nodes.push_back(handle);
  return node_ids_[handle] = node_of(graph, static_cast<uint32_t>(nodes.size() - 1));
}

void Objects::nest(NodeId parent, GraphId graph) {
  const std::scoped_lock lock(mutex_);
  graphs_[graph_of(parent)].nested.emplace(index_of(parent), graph);
}

void Objects::announce_node(GraphId graph, CUgraphNode node, const std::vector<CUgraphNode>& dependencies,
                            NewObjects& made) {
  add_node(graph, node);
  made.node_created(node);
  for (CUgraphNode dependency : dependencies) made.edge_created(dependency, node);
}

// The driver lists a copy's nodes in the order of the original's.
GraphId Objects::announce_copy(CUgraph original, CUgraph copy, Announcement to) {
  const GraphId id = add_graph(copy, to);
  const std::vector<CUgraphNode> originals = api_.nodes_of(original);
  const std::vector<CUgraphNode> copies = api_.nodes_of(copy);
  std::vector<std::tuple<NodeId, CUgraphNode, CUgraphNode>> pairs;
  for (size_t i = 0; i < originals.size() && i < copies.size(); ++i)
    pairs.emplace_back(of(originals[i]), originals[i], copies[i]);
  std::ranges::sort(pairs);
  for (const auto& [unused, from, node] : pairs) {
    const NodeId made = add_node(id, node);
    to.made.node_cloned(node, from);
    if (CUgraph child = api_.child_of(node)) nest(made, announce_copy(api_.child_of(from), child, to));
  }
  return id;
}

void Objects::announce_nested(const WrappedCall& call, CUgraphNode node, Announcement to) {
  const CUgraphNodeParams* params = general_params(call);
  if (params != nullptr && params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL && call.is(Role::kAddsNode)) {
    for (CUgraph body : std::span(params->conditional.phGraph_out, params->conditional.size))
      nest(of(node), add_graph(body, to));
  }
  CUgraph child = api_.child_of(node);
  if (child == nullptr) return;
  CUgraph given = params != nullptr ? params->graph.graph : call.argument<CUgraph>(4);
  if (call.is(Role::kSetsNode) && given == child) return;
  if (call.is(Role::kSetsNode)) {
    const std::scoped_lock lock(mutex_);
    forget_nested(id_in(node_ids_, node), to.live);
  }
  nest(of(node), given == child ? of(child) : announce_copy(given, child, to));
}

// A capture that fails takes its graph with it.
void Objects::follow_capture(const WrappedCall& call, Announcement to) {
  CUstream stream = call.resolve(call.argument<CUstream>(0));
  if (call.is(Role::kBeginsCapture)) {
    CUstreamCaptureStatus status{};
    CUgraph graph = nullptr;
    if (!call.succeeded() || call.function.name.ends_with("ToGraph")) return;
    api_.capture_info(stream, &status, nullptr, &graph, nullptr, nullptr, nullptr);
    const GraphId id = graph == nullptr ? GraphId{} : add_graph(graph, to);
    const std::scoped_lock lock(mutex_);
    captures_[capture_key(stream)] = id;
  } else if (closes_capture(DriverResult{call.result})) {
    const std::scoped_lock lock(mutex_);
    const auto capture = captures_.extract(capture_key(stream));
    if (capture && !call.succeeded()) forget_graph(capture.mapped(), to.live);
  }
}

// A new node is one that the stream's next will depend on, or one that such a node does.
void Objects::announce_captured(CUstream stream, NewObjects& made) {
  CUstreamCaptureStatus status{};
  CUgraph handle = nullptr;
  const CUgraphNode* last = nullptr;
  const CUgraphEdgeData* data = nullptr;
  size_t count = 0;
  if (api_.capture_info(stream, &status, nullptr, &handle, &last, &data, &count) != CUDA_SUCCESS ||
      status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
    return;
  const GraphId graph = of(handle);
  const auto is_new = [&](CUgraphNode node) { return graph_of(of(node)) != graph; };
  std::vector<CUgraphNode> waiting(last, last + (graph == GraphId{} ? 0 : count));
  while (!waiting.empty()) {
    CUgraphNode node = waiting.back();
    if (!is_new(node)) {
      waiting.pop_back();
      continue;
    }
    const std::vector<CUgraphNode> dependencies = api_.dependencies_of(node).nodes;
    if (const auto earlier = std::ranges::find_if(dependencies, is_new); earlier != dependencies.end()) {
      waiting.push_back(*earlier);
    } else {
      announce_node(graph, node, dependencies, made);
    }
  }
}

// A node runs under its position in the executable: a graph's own nodes, and then the graphs nested in them.
void Objects::announce_executable(CUgraphExec handle, GraphId graph, NewObjects& made) {
  const std::scoped_lock lock(mutex_);
  const ExecutableId id = executable_ids_[handle] = ExecutableId{++last_id_};
  uint32_t position = 0;
  for (std::vector<GraphId> left = {graph}; !left.empty();) {
    const auto found = graphs_.find(left.back());
    left.pop_back();
    if (found == graphs_.end()) continue;
    const auto& [own, contents] = *found;
    for (uint32_t index = 0; index < contents.nodes.size(); ++index) {
      if (contents.nodes[index] != nullptr)
        made.node_copied(node_of(own, index), node_of(GraphId{number(id)}, position++));
    }
    std::vector<std::pair<uint32_t, GraphId>> nested(contents.nested.begin(), contents.nested.end());
    std::ranges::sort(nested, std::greater());
    for (const auto& [parent, inner] : nested) left.push_back(inner);
  }
}

void Objects::forget_graph(GraphId id, LiveGraphs& live) {
  const auto entry = graphs_.extract(id);
  if (!entry) return;
  const Graph& graph = entry.mapped();
  if (id_in(graph_ids_, graph.handle) == id) live.remove_graph(graph.handle);
  erase_id(graph_ids_, graph.handle, id);
  for (uint32_t index = 0; index < graph.nodes.size(); ++index)
    erase_id(node_ids_, graph.nodes[index], node_of(id, index));
  for (const auto& [parent, nested] : graph.nested) forget_graph(nested, live);
}

void Objects::forget_nested(NodeId parent, LiveGraphs& live) {
  const auto graph = graphs_.find(graph_of(parent));
  if (graph == graphs_.end()) return;
  while (const auto nested = graph->second.nested.extract(index_of(parent)))
    forget_graph(nested.mapped(), live);
}

void Objects::forget_node(NodeId id) {
  if (const auto graph = graphs_.find(graph_of(id)); graph != graphs_.end())
    erase_id(node_ids_, std::exchange(graph->second.nodes.at(index_of(id)), nullptr), id);
}

uint64_t Objects::threatened_by(const WrappedCall& call) const {
  if (call.is(Role::kDestroysGraph)) return number(of(call.argument<CUgraph>(0)));
  if (call.is(Role::kDestroysNode)) return number(of(call.argument<CUgraphNode>(0)));
  if (call.is(Role::kDestroysExecutable)) return number(of(call.argument<CUgraphExec>(0)));
  return 0;
}

void Objects::announce(const WrappedCall& call, uint64_t threatened, NewObjects& made, LiveGraphs& live) {
  const Announcement to{.made = made, .live = live};
  if (call.is(Role::kBeginsCapture) || call.is(Role::kEndsCapture)) follow_capture(call, to);
  if (!call.succeeded()) return;
  if (call.is(Role::kCreatesGraph)) add_graph(call.output<CUgraph>(0), to);
  if (call.is(Role::kClonesGraph)) announce_copy(call.argument<CUgraph>(1), call.output<CUgraph>(0), to);
  if (call.is(Role::kAddsNode)) {
    auto* node = call.output<CUgraphNode>(0);
    announce_node(of(call.argument<CUgraph>(1)), node, api_.dependencies_of(node).nodes, made);
    announce_nested(call, node, to);
  }
  if (call.is(Role::kSetsNode)) announce_nested(call, call.argument<CUgraphNode>(0), to);
  if (call.is(Role::kInstantiates))
    announce_executable(call.output<CUgraphExec>(0), of(call.argument<CUgraph>(1)), made);
  if (threatened == 0) return;
  if (call.is(Role::kDestroysNode)) made.node_destroyed(call.argument<CUgraphNode>(0));
  const std::scoped_lock lock(mutex_);
  if (call.is(Role::kDestroysGraph)) forget_graph(GraphId{static_cast<uint32_t>(threatened)}, live);
  if (call.is(Role::kDestroysExecutable))
    erase_id(executable_ids_, call.argument<CUgraphExec>(0), ExecutableId{static_cast<uint32_t>(threatened)});
  if (call.is(Role::kDestroysNode)) {
    forget_nested(NodeId{threatened}, live);
    forget_node(NodeId{threatened});
  }
}

}  // namespace ctrace::injection
