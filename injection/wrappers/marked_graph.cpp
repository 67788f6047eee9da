#include "injection/wrappers/marked_graph.h"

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
      throw NoTwin("a graph that allocates or frees memory cannot be cloned");
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
      throw NoTwin("a graph with a conditional node cannot be cloned");
    // A kernel that fills the GPU may be waiting for that write, which would then wait for a mark.
    if (type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
      throw NoTwin("a mark could hold up its stream memory operations");
    if (type > CU_GRAPH_NODE_TYPE_CONDITIONAL)
      throw NoTwin("it has a type of node that is newer than cupti-trace");
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) refuse_unsuitable_nodes(api, api.child_of(node));
  }
}

// The position in `whole` at which the nodes of `part` stand as the graph nested in `parent`.
uint32_t place_of(const GraphShape& part, const GraphShape& whole, uint32_t parent) {
  const auto first = static_cast<uint32_t>(std::ranges::find(whole.nodes, parent, &GraphShape::Node::parent) -
                                           whole.nodes.begin());
  for (uint32_t position = 0; position < part.nodes.size(); ++position) {
    GraphShape::Node node = part.nodes[position];
    node.parent = node.parent == GraphShape::kNone ? parent : node.parent + first;
    for (GraphShape::Edge& edge : node.before) edge.from += first;
    if (first + position >= whole.nodes.size() || node != whole.nodes[first + position])
      throw NoTwin("an update gave it nodes in another order");
  }
  return first;
}

}  // namespace

void require(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS)
    throw NoTwin(std::string("the driver would not ") + action + ": " + name_of(DriverResult{result}));
}

MarkedGraph::MarkedGraph(const DriverApi& api, const Ids& ids, CUgraph original)
    : api_(api), clone_(nullptr, api.destroy_graph) {
  refuse_unsuitable_nodes(api, original);
  CUgraph clone = nullptr;
  require(api.clone_graph(&clone, original),
          "clone it, as it does not if a node can be updated from the GPU");
  clone_.reset(clone);
  read(ids, original, clone, GraphShape::kNone);
}

// The driver lists a copy's nodes in the order of the original's. Their types and edges confirm that.
void MarkedGraph::read(const Ids& ids, CUgraph original, CUgraph copy, uint32_t parent) {
  const std::vector<CUgraphNode> originals = api_.nodes_of(original);
  const std::vector<CUgraphNode> copies = api_.nodes_of(copy);
  if (originals.size() != copies.size()) throw NoTwin("its clone differs from it");
  std::vector<std::pair<NodeId, size_t>> order;
  order.reserve(originals.size());
  for (size_t i = 0; i < originals.size(); ++i) order.emplace_back(ids.of(originals[i]), i);
  std::ranges::sort(order);
  const auto first = static_cast<uint32_t>(nodes_.size());
  for (const auto& [id, i] : order) {
    if (id == NodeId{}) throw NoTwin("it has nodes that were not seen being made");
    std::array<CUgraphNodeType, 2> types{};
    api_.node_type(originals[i], types.data());
    api_.node_type(copies[i], &types[1]);
    if (types[0] != types[1]) throw NoTwin("its clone differs from it");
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
void MarkedGraph::read_edges(uint32_t position) {
  const auto [result, before, data] = api_.dependencies_of(nodes_[position].original);
  require(result, "list its edges");
  const auto place = [&](CUgraphNode node) { return position_of(node); };
  if (!std::ranges::is_permutation(before, api_.dependencies_of(nodes_[position].copy).nodes, {}, place,
                                   place))
    throw NoTwin("its clone differs from it");
  for (size_t i = 0; i < before.size(); ++i) {
    shape_.nodes[position].before.push_back(
        {.from = positions_.at(before[i]),
         .overlaps = data[i].type != 0 || data[i].from_port != 0 || data[i].to_port != 0});
  }
}

void MarkedGraph::require_kernels_in(CUcontext context) const {
  bool has_kernel = false;
  for (const Node& node : nodes_) {
    CUgraphNodeType type{};
    CUDA_KERNEL_NODE_PARAMS_v2 params{};
    if (api_.node_type(node.copy, &type) != CUDA_SUCCESS || type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
    require(api_.kernel_params(node.copy, &params), "tell a kernel's context");
    if (params.ctx != nullptr && params.ctx != context)
      throw NoTwin("it has kernels of another context than the one that it was instantiated in");
    has_kernel = true;
  }
  if (!has_kernel) throw NoTwin("it has no kernel, and marks would have it wait for those of other streams");
}

uint32_t MarkedGraph::position_of(CUgraphNode original) const {
  const auto found = positions_.find(original);
  return found == positions_.end() ? GraphShape::kNone : found->second;
}

void MarkedGraph::add_marks(const MarkPlan& plan, const Context& context, CUdeviceptr words,
                            uint32_t parent) {
  const uint32_t first = place_of(shape_, plan.shape, parent);
  const auto add_mark = [&](CUgraph graph, uint32_t mark, CUgraphNode after) {
    CUdeviceptr word = words + (mark * sizeof(uint64_t));
    void* argument = &word;
    CUDA_KERNEL_NODE_PARAMS_v2 params{};
    params.func = mark == MarkPlan::kReplays ? context.count_replay : context.write_time;
    params.gridDimX = params.gridDimY = params.gridDimZ = 1;
    params.blockDimX = params.blockDimY = params.blockDimZ = 1;
    params.kernelParams = &argument;
    CUgraphNode node = nullptr;
    require(api_.add_kernel(&node, graph, &after, after == nullptr ? 0 : 1, &params), "add a mark");
    return node;
  };
  CUgraphNode began = nullptr;
  for (uint32_t mark = 0; parent == GraphShape::kNone && mark <= MarkPlan::kBegan; ++mark)
    began = add_mark(clone(), mark, began);
  std::map<CUgraph, std::array<EdgeList, 2>> changes;  // the edges to remove, and those to add
  std::vector<std::array<CUgraphNode, 2>> ends;        // where each node's edges now arrive, and leave
  for (uint32_t position = 0; position < nodes_.size(); ++position) {
    const Node& node = nodes_[position];
    const auto [start, end] = plan.marks_of(first + position);
    ends.push_back({start == MarkPlan::kNone ? node.copy : add_mark(node.graph, start, nullptr),
                    end == MarkPlan::kNone ? node.copy : add_mark(node.graph, end, node.copy)});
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
                "move an edge");
    }
  }
}

}  // namespace ctrace::injection
