#include "injection/wrappers/driver_api.h"

#include <stdexcept>
#include <utility>

#include "injection/host/libraries.h"

namespace ctrace::injection {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): find() sets each
DriverApi::DriverApi(const Driver& driver) : Driver(driver) {
  const auto require = [](const std::string& name, auto function) {
    if (function != nullptr) return;
    throw std::runtime_error("the NVIDIA driver lacks the function " + name +
                             "; install a driver for CUDA 12.8 or later");
  };
  require("cuThreadExchangeStreamCaptureMode", exchange_capture_mode);
  require("cuCtxGetDevice", current_device);
  require("cuStreamIsCapturing", capture_status);
  require("cuMemGetInfo_v2", memory_info);
  require("cuGraphNodeGetType", node_type);
  require("cuGraphNodeGetDependencies_v2", node_dependencies);
  require("cuGraphKernelNodeGetParams_v2", kernel_node_params);
  const auto find = [&](const char* name, auto& function) {
    find_function(library, name, function);
    require(name, function);
  };
  find("cuCtxGetCurrent", current_context);
  find("cuCtxPushCurrent_v2", push_context);
  find("cuCtxPopCurrent_v2", pop_context);
  find("cuDevicePrimaryCtxGetState", primary_context_state);
  find("cuStreamGetCtx", stream_context);
  find("cuStreamGetId", stream_id);
  find("cuStreamGetCaptureInfo_v3", capture_info);
  find("cuStreamWaitEvent", wait_for_event);
  find("cuEventCreate", create_event);
  find("cuEventRecord", record_event);
  find("cuEventElapsedTime", elapsed_time);
  find("cuEventDestroy_v2", destroy_event);
  find("cuModuleLoadData", load_module);
  find("cuModuleGetFunction", module_function);
  find("cuMemHostRegister_v2", register_memory);
  find("cuMemHostGetDevicePointer_v2", device_pointer);
  find("cuGraphGetNodes", graph_nodes);
  find("cuGraphChildGraphNodeGetGraph", child_graph);
  find("cuGraphNodeFindInClone", find_in_clone);
  find("cuGraphClone", clone_graph);
  find("cuGraphAddKernelNode_v2", add_kernel);
  find("cuGraphAddDependencies_v2", add_edges);
  find("cuGraphRemoveDependencies_v2", remove_edges);
  find("cuGraphDestroy", destroy_graph);
  find("cuGraphInstantiateWithFlags", instantiate);
  find("cuGraphExecGetFlags", executable_flags);
  find("cuGraphExecUpdate_v2", update);
  find("cuGraphExecChildGraphNodeSetParams", set_child_graph);
  find("cuGraphExecDestroy", destroy_executable);
}

std::optional<uint32_t> DriverApi::id_if_not_capturing(CUstream stream) const {
  CUstreamCaptureStatus status{};
  unsigned long long id = 0;
  if (capture_status(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE ||
      stream_id(stream, &id) != CUDA_SUCCESS)
    return std::nullopt;
  return static_cast<uint32_t>(id);
}

std::vector<CUgraphNode> DriverApi::nodes_of(CUgraph graph) const {
  size_t count = 0;
  graph_nodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count != 0 && graph_nodes(graph, nodes.data(), &count) != CUDA_SUCCESS) nodes.clear();
  return nodes;
}

Dependencies DriverApi::dependencies_of(CUgraphNode node) const {
  Dependencies found;
  for (size_t room = 4;; room *= 4) {
    size_t count = room;
    found.nodes.resize(room);
    found.edges.resize(room);
    found.result = node_dependencies(node, found.nodes.data(), found.edges.data(), &count);
    if (found.result != CUDA_SUCCESS) count = 0;
    if (count >= room) continue;
    found.nodes.resize(count);
    found.edges.resize(count);
    return found;
  }
}

CUgraph DriverApi::child_of(CUgraphNode node) const {
  CUgraphNodeType type{};
  CUgraph graph = nullptr;
  if (node_type(node, &type) == CUDA_SUCCESS && type == CU_GRAPH_NODE_TYPE_GRAPH) child_graph(node, &graph);
  return graph;
}

OwnCalls::OwnCalls(const DriverApi& api, CUcontext context)
    : api_(api),
      was_own_(std::exchange(makes_own_calls, true)),
      has_exchanged_mode_(api.exchange_capture_mode(&mode_) == CUDA_SUCCESS),
      has_pushed_(context != nullptr && api.push_context(context) == CUDA_SUCCESS) {}

OwnCalls::~OwnCalls() {
  if (CUcontext popped = nullptr; has_pushed_) api_.pop_context(&popped);
  if (has_exchanged_mode_) api_.exchange_capture_mode(&mode_);
  makes_own_calls = was_own_;
}

}  // namespace ctrace::injection
