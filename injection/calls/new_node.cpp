#include "injection/calls/new_node.h"

#include "injection/calls/evidence.h"
#include "injection/decode/nodes.h"
#include "injection/vendor.h"

namespace ctrace::injection {
namespace {

void record_node(const DriverCall& call, record::NodeAdded added, NodeParams params) {
  note_node(graph_of(added.node), params);
  note_pageable_memory(call, params);
  added.stamp = call.stamp_with_origin();
  added.params = share(std::move(params));
  added.nested = call.built->copies();
  write_durable(std::move(added));
}

// The callbacks give a captured node's edges, but only the driver knows which are programmatic.
void record_captured(const DriverCall& call, const Construction::NewNode& node, NodeParams params) {
  std::vector<Dependency> dependencies = call.built->dependencies_of(node.id);
  if (size_t count = dependencies.size(); count != 0) {
    std::vector<CUgraphNode> nodes(count);
    std::vector<CUgraphEdgeData> data(count);
    if (query(driver().node_dependencies, node.handle, nodes.data(), data.data(), &count) &&
        count == nodes.size()) {
      dependencies = decode_dependencies(nodes.data(), data.data(), count);
    }
  }
  record_node(call,
              {.node = node.id,
               .handle = address_of(node.handle),
               .captured = true,
               .dependencies = std::move(dependencies)},
              std::move(params));
}

NodeParams query_params(CUgraphNode node, CUcontext context) {
  CUgraphNodeType type{};
  if (!query(driver().node_type, node, &type)) return UnknownNode{};
  if (type == CU_GRAPH_NODE_TYPE_EMPTY) return EmptyNode{};
  if (CUDA_MEMCPY3D copy{};
      type == CU_GRAPH_NODE_TYPE_MEMCPY && query(driver().copy_node_params, node, &copy)) {
    return decode_copy(copy, context);
  }
  if (CUDA_KERNEL_NODE_PARAMS_v2 kernel{};
      type == CU_GRAPH_NODE_TYPE_KERNEL && query(driver().kernel_node_params, node, &kernel)) {
    return decode_node(kernel, {.context = context, .node = node});
  }
  return UnknownNode{.type_number = static_cast<uint32_t>(type)};
}

}  // namespace

void record_added_node(const DriverCall& call, CUgraphNode node, std::vector<Dependency> dependencies,
                       NodeParams params) {
  record_node(call,
              {.node = id_of(node), .handle = address_of(node), .dependencies = std::move(dependencies)},
              std::move(params));
}

CUgraphNode captured_node(const DriverCall& call) {
  return call.built->new_nodes().empty() ? nullptr : call.built->new_nodes().front().handle;
}

void record_captured_node(const DriverCall& call, NodeParams params) {
  if (call.built->new_nodes().size() != 1) return record_captured_nodes_by_query(call);
  record_captured(call, call.built->new_nodes().front(), std::move(params));
}

void record_captured_nodes_by_query(const DriverCall& call) {
  for (const Construction::NewNode& node : call.built->new_nodes()) {
    record_captured(call, node, query_params(node.handle, call.data->context));
  }
}

}  // namespace ctrace::injection
