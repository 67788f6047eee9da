#include "injection/wrappers/instrumented_graph.h"

#include <algorithm>

namespace ctrace::injection {
namespace {

struct EdgeList {
  std::vector<CUgraphNode> from;
  std::vector<CUgraphNode> to;

  void add(CUgraphNode earlier, CUgraphNode later) {
    from.push_back(earlier);
    to.push_back(later);
  }
};

void refuse_unsuitable_nodes(const DriverApi& api, CUgraph graph) {
  for (CUgraphNode node : api.nodes_of(graph)) {
    CUgraphNodeType type{};
    api.node_type(node, &type);
    if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
      throw CannotInstrument("a graph that allocates or frees memory cannot be cloned");
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
      throw CannotInstrument("a graph with a conditional node cannot be cloned");
    // A kernel that fills the GPU may be waiting for that write, which would then wait for a marker.
    if (type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
      throw CannotInstrument("a marker kernel could block the graph's stream memory operations");
    if (type > CU_GRAPH_NODE_TYPE_CONDITIONAL)
      throw CannotInstrument("the graph has a node type that is newer than this version of cupti-trace");
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) refuse_unsuitable_nodes(api, api.child_of(node));
  }
}

// The position in `whole` at which the nodes of `part` begin, as the graph nested in `parent`.
uint32_t place_of(const GraphShape& part, const GraphShape& whole, uint32_t parent) {
  const auto first = static_cast<uint32_t>(std::ranges::find(whole.nodes, parent, &GraphShape::Node::parent) -
                                           whole.nodes.begin());
  for (uint32_t position = 0; position < part.nodes.size(); ++position) {
    GraphShape::Node node = part.nodes[position];
    node.parent = node.parent == GraphShape::kNone ? parent : node.parent + first;
    for (GraphShape::Edge& edge : node.before) edge.from += first;
    if (first + position >= whole.nodes.size() || node != whole.nodes[first + position])
      throw CannotInstrument("an update changed the order of the graph's nodes");
  }
  return first;
}

}  // namespace

void require(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS)
    throw CannotInstrument(std::string("the driver failed to ") + action + ": " +
                           name_of(DriverResult{result}));
}

InstrumentedGraph::InstrumentedGraph(const DriverApi& api, const Ids& ids, CUgraph original)
    : api_(api), clone_(nullptr, api.destroy_graph) {
  refuse_unsuitable_nodes(api, original);
  CUgraph clone = nullptr;
  require(api.clone_graph(&clone, original),
          "clone the graph (graphs with device-updatable nodes cannot be cloned)");
  clone_.reset(clone);
  read(ids, original, clone, GraphShape::kNone);
}

// The driver lists a copy's nodes in the order of the original's. Their types and edges confirm that.
void InstrumentedGraph::read(const Ids& ids, CUgraph original, CUgraph copy, uint32_t parent) {
  const std::vector<CUgraphNode> originals = api_.nodes_of(original);
  const std::vector<CUgraphNode> copies = api_.nodes_of(copy);
  if (originals.size() != copies.size())
    throw CannotInstrument("the driver's clone of the graph differs from the original");
  std::vector<std::pair<NodeId, size_t>> order;
  order.reserve(originals.size());
  for (size_t i = 0; i < originals.size(); ++i) order.emplace_back(ids.of(originals[i]), i);
  std::ranges::sort(order);
  const auto first = static_cast<uint32_t>(nodes_.size());
  for (const auto& [id, i] : order) {
    if (id == NodeId{})
      throw CannotInstrument("the graph has nodes that cupti-trace did not see being created");
    std::array<CUgraphNodeType, 2> types{};
    api_.node_type(originals[i], types.data());
    api_.node_type(copies[i], &types[1]);
    if (types[0] != types[1])
      throw CannotInstrument("the driver's clone of the graph differs from the original");
    positions_[originals[i]] = positions_[copies[i]] = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back({.original = originals[i], .copy = copies[i], .graph = copy});
    shape_.nodes.push_back({.parent = parent,
                            .is_work = types[0] <= CU_GRAPH_NODE_TYPE_MEMSET,
                            .is_parent = types[0] == CU_GRAPH_NODE_TYPE_GRAPH});
  }
  for (uint32_t position = first; position < nodes_.size(); ++position) read_edges(position);
  for (uint32_t position = first; position < first + order.size(); ++position) {
    if (shape_.nodes[position].is_parent)
      read(ids, api_.child_of(nodes_[position].original), api_.child_of(nodes_[position].copy), position);
  }
}

// In the order by which an update pairs them.
void InstrumentedGraph::read_edges(uint32_t position) {
  const auto [result, before, data] = api_.dependencies_of(nodes_[position].original);
  require(result, "list the graph's edges");
  const auto place = [&](CUgraphNode node) { return position_of(node); };
  if (!std::ranges::is_permutation(before, api_.dependencies_of(nodes_[position].copy).nodes, {}, place,
                                   place))
    throw CannotInstrument("the driver's clone of the graph differs from the original");
  for (size_t i = 0; i < before.size(); ++i) {
    shape_.nodes[position].before.push_back(
        {.from = positions_.at(before[i]),
         .overlaps = data[i].type != 0 || data[i].from_port != 0 || data[i].to_port != 0});
  }
}

void InstrumentedGraph::require_kernels_in(CUcontext context) const {
  bool has_kernel = false;
  for (const Node& node : nodes_) {
    CUgraphNodeType type{};
    CUDA_KERNEL_NODE_PARAMS_v2 params{};
    if (api_.node_type(node.copy, &type) != CUDA_SUCCESS || type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
    require(api_.kernel_node_params(node.copy, &params), "report a kernel's context");
    if (params.ctx != nullptr && params.ctx != context)
      throw CannotInstrument(
          "the graph has kernels from a context other than the one it was instantiated in");
    has_kernel = true;
  }
  if (!has_kernel)
    throw CannotInstrument(
        "the graph has no kernels, and adding marker kernels would make it wait for other streams' kernels");
}

uint32_t InstrumentedGraph::position_of(CUgraphNode original) const {
  const auto found = positions_.find(original);
  return found == positions_.end() ? GraphShape::kNone : found->second;
}

void InstrumentedGraph::add_markers(const MarkerPlan& plan, const Context& context, CUdeviceptr words,
                                    uint32_t parent) {
  const uint32_t first = place_of(shape_, plan.shape, parent);
  const auto add_marker = [&](CUgraph graph, uint32_t marker, CUgraphNode after) {
    CUdeviceptr word = words + (marker * sizeof(uint64_t));
    void* argument = &word;
    CUDA_KERNEL_NODE_PARAMS_v2 params{};
    params.func = marker == MarkerPlan::kReplays ? context.count_replay : context.write_time;
    params.gridDimX = params.gridDimY = params.gridDimZ = 1;
    params.blockDimX = params.blockDimY = params.blockDimZ = 1;
    params.kernelParams = &argument;
    CUgraphNode node = nullptr;
    require(api_.add_kernel(&node, graph, &after, after == nullptr ? 0 : 1, &params), "add a marker kernel");
    return node;
  };
  CUgraphNode began = nullptr;
  for (uint32_t marker = 0; parent == GraphShape::kNone && marker <= MarkerPlan::kBegan; ++marker)
    began = add_marker(clone(), marker, began);
  std::map<CUgraph, std::array<EdgeList, 2>> changes;  // the edges to remove, and those to add
  std::vector<std::array<CUgraphNode, 2>> ends;        // where each node's edges now arrive, and leave
  for (uint32_t position = 0; position < nodes_.size(); ++position) {
    const Node& node = nodes_[position];
    const auto [start, end] = plan.markers_of(first + position);
    ends.push_back({start == MarkerPlan::kNone ? node.copy : add_marker(node.graph, start, nullptr),
                    end == MarkerPlan::kNone ? node.copy : add_marker(node.graph, end, node.copy)});
  }
  for (uint32_t position = 0; position < nodes_.size(); ++position) {
    const Node& node = nodes_[position];
    auto& [removed, added] = changes[node.graph];
    CUgraphNode arrival = ends[position][0];
    if (arrival != node.copy) added.add(arrival, node.copy);
    if (began != nullptr && node.graph == clone() && shape_.nodes[position].before.empty())
      added.add(began, arrival);
    for (const GraphShape::Edge& edge : shape_.nodes[position].before) {
      if (ends[edge.from][1] == nodes_[edge.from].copy && arrival == node.copy) continue;
      removed.add(nodes_[edge.from].copy, node.copy);
      added.add(ends[edge.from][1], arrival);
    }
  }
  for (const auto& [graph, lists] : changes) {
    for (const auto& [change, edges] :
         {std::tie(api_.remove_edges, lists[0]), std::tie(api_.add_edges, lists[1])}) {
      if (!edges.from.empty())
        require(change(graph, edges.from.data(), edges.to.data(), nullptr, edges.from.size()),
                "move an edge in the instrumented copy");
    }
  }
}

}  // namespace ctrace::injection
