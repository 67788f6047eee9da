// This shares no code with the injection's decoders, which it is there to check.
#include "tests/gpu/programs/account.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <sstream>

#include "recording/describe.h"

namespace {

using namespace ctrace;

struct Conditional {
  ConditionalNode params;
  std::vector<CUgraph> bodies;
};
std::map<CUgraphNode, Conditional> conditionals;

void require(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("a getter answered " + std::to_string(result));
}

template <class Params>
Params get(CUresult (*getter)(CUgraphNode, Params*), CUgraphNode node) {
  Params params{};
  require(getter(node, &params));
  return params;
}

template <class T>
Address at(T value) {
  return std::bit_cast<Address>(value);
}

LaunchAttributes attributes_of(CUgraphNode node) {
  const auto value = [&](CUlaunchAttributeID id) {
    CUlaunchAttributeValue out{};
    require(cuGraphKernelNodeGetAttribute(node, id, &out));
    return out;
  };
  const CUaccessPolicyWindow window = value(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW).accessPolicyWindow;
  const auto cluster = value(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim;
  const auto map = value(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP).memSyncDomainMap;
  LaunchAttributes all;
  all.access_policy_window = {at(window.base_ptr), window.num_bytes, window.hitRatio,
                              static_cast<AccessProperty>(window.hitProp),
                              static_cast<AccessProperty>(window.missProp)};
  all.cooperative = value(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0;
  all.cluster_dimension = {cluster.x, cluster.y, cluster.z};
  all.cluster_scheduling_policy = static_cast<ClusterPolicy>(
      value(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE).clusterSchedulingPolicyPreference);
  all.priority = value(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority;
  all.memory_sync_domain_map = {map.default_, map.remote};
  all.memory_sync_domain = static_cast<SyncDomain>(value(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN).memSyncDomain);
  all.shared_memory_carveout = value(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT).sharedMemCarveout;
  return all;
}

KernelNode kernel_of(CUgraphNode node, std::string& name) {
  const auto params = get(cuGraphKernelNodeGetParams, node);
  const char* symbol = nullptr;
  require(cuFuncGetName(&symbol, params.func));
  name = symbol;
  std::vector<Bytes> arguments;
  for (size_t offset = 0, size = 0;
       cuFuncGetParamInfo(params.func, arguments.size(), &offset, &size) == CUDA_SUCCESS;) {
    arguments.push_back({std::string(static_cast<const char*>(params.kernelParams[arguments.size()]), size)});
  }
  return {.function_handle = at(params.func),
          .grid = {params.gridDimX, params.gridDimY, params.gridDimZ},
          .block = {params.blockDimX, params.blockDimY, params.blockDimZ},
          .shared_memory = params.sharedMemBytes,
          .context = at(params.ctx),
          .arguments = arguments,
          .attributes = attributes_of(node)};
}

CopyNode copy_of(const CUDA_MEMCPY3D& copy) {
  const auto address = [](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array) {
    const std::array<Address, 5> by_type = {Address{}, at(host), at(device), at(array), at(device)};
    return by_type.at(type);
  };
  return {.source = {static_cast<MemoryType>(copy.srcMemoryType),
                     address(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray),
                     copy.srcXInBytes, copy.srcY, copy.srcZ, copy.srcLOD, copy.srcPitch, copy.srcHeight},
          .destination = {static_cast<MemoryType>(copy.dstMemoryType),
                          address(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray),
                          copy.dstXInBytes, copy.dstY, copy.dstZ, copy.dstLOD, copy.dstPitch, copy.dstHeight},
          .width_bytes = copy.WidthInBytes,
          .height = copy.Height,
          .depth = copy.Depth};
}

AllocationNode allocation_of(const CUDA_MEM_ALLOC_NODE_PARAMS& params) {
  const auto location = [](const CUmemLocation& place) {
    return MemoryLocation{static_cast<LocationType>(place.type), place.id};
  };
  const CUmemPoolProps& pool = params.poolProps;
  AllocationNode node{
      at(params.dptr), params.bytesize,
      PoolProperties{static_cast<AllocationType>(pool.allocType), static_cast<HandleTypes>(pool.handleTypes),
                     location(pool.location), pool.maxSize, pool.usage}};
  for (const CUmemAccessDesc& access : std::span(params.accessDescs, params.accessDescCount))
    node.access.push_back({location(access.location), static_cast<AccessFlags>(access.flags)});
  return node;
}

BatchMemoryNode batch_of(const CUDA_BATCH_MEM_OP_NODE_PARAMS& params) {
  BatchMemoryNode node{.flags = params.flags, .context = at(params.ctx)};
  for (const CUstreamBatchMemOpParams& one : std::span(params.paramArray, params.count)) {
    const bool wide =
        one.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 || one.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    node.operations.push_back({static_cast<MemoryOperationType>(one.operation), at(one.writeValue.address),
                               wide ? one.writeValue.value64 : one.writeValue.value, one.writeValue.flags});
  }
  return node;
}

template <class Params>
std::vector<SemaphoreOperation> semaphores_of(const Params& params) {
  std::vector<SemaphoreOperation> operations;
  for (unsigned i = 0; i < params.numExtSems; ++i) {
    const auto& one = params.paramsArray[i];
    operations.push_back({at(params.extSemArray[i]),
                          one.params.fence.value,
                          one.params.nvSciSync.reserved,
                          one.params.keyedMutex.key,
                          {},
                          one.flags});
    if constexpr (requires { one.params.keyedMutex.timeoutMs; })
      operations.back().timeout_ms = one.params.keyedMutex.timeoutMs;
  }
  return operations;
}

NodeParams params_of(CUgraphNode node, std::string& name, std::vector<CUgraph>& nested) {
  switch (get(cuGraphNodeGetType, node)) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernel_of(node, name);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return copy_of(get(cuGraphMemcpyNodeGetParams, node));
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      const auto fill = get(cuGraphMemsetNodeGetParams, node);
      return MemsetNode{at(fill.dst), fill.pitch, fill.value, fill.elementSize, fill.width, fill.height};
    }
    case CU_GRAPH_NODE_TYPE_HOST:
      return HostNode{at(get(cuGraphHostNodeGetParams, node).fn),
                      at(get(cuGraphHostNodeGetParams, node).userData)};
    case CU_GRAPH_NODE_TYPE_GRAPH:
      nested = {get(cuGraphChildGraphNodeGetGraph, node)};
      return ChildGraphNode{};
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return EmptyNode{};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return EventWaitNode{at(get(cuGraphEventWaitNodeGetEvent, node))};
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return EventRecordNode{at(get(cuGraphEventRecordNodeGetEvent, node))};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      return SemaphoreSignalNode{semaphores_of(get(cuGraphExternalSemaphoresSignalNodeGetParams, node))};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return SemaphoreWaitNode{semaphores_of(get(cuGraphExternalSemaphoresWaitNodeGetParams, node))};
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return allocation_of(get(cuGraphMemAllocNodeGetParams, node));
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return FreeNode{at(get(cuGraphMemFreeNodeGetParams, node))};
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return batch_of(get(cuGraphBatchMemOpNodeGetParams, node));
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      nested = conditionals.at(node).bodies;
      return conditionals.at(node).params;
    default:
      return UnknownNode{};
  }
}

Json dependencies_of(CUgraphNode node) {
  size_t count = 0;
  require(cuGraphNodeGetDependencies_v2(node, nullptr, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  std::vector<CUgraphEdgeData> edges(count);
  if (count != 0) require(cuGraphNodeGetDependencies_v2(node, nodes.data(), edges.data(), &count));
  Json list = Json::array();
  for (size_t i = 0; i < count; ++i)
    list.push_back({hex(at(nodes[i])), edges[i].type, edges[i].from_port, edges[i].to_port});
  return list;
}

// Returns the graph's own handles, sorted.
Json add_nodes(CUgraph graph, Json& all) {
  size_t count = 0;
  require(cuGraphGetNodes(graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count != 0) require(cuGraphGetNodes(graph, nodes.data(), &count));
  std::ranges::sort(nodes);
  Json handles = Json::array();
  for (CUgraphNode node : nodes) {
    std::string name;
    std::vector<CUgraph> nested;
    const NodeParams params = params_of(node, name, nested);
    Json entry = {{"params", describe(params, [&](StringId) { return name; })},
                  {"dependencies", dependencies_of(node)},
                  {"nested", Json::array()}};
    for (CUgraph inner : nested) entry["nested"].push_back(add_nodes(inner, all));
    handles.push_back(hex(at(node)));
    all[hex(at(node))] = std::move(entry);
  }
  return handles;
}

std::string dot_of(CUgraph graph) {
  const int file = memfd_create("dot", 0);
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  require(cuGraphDebugDotPrint(graph, path.c_str(), CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE));
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  close(file);
  return text.str();
}

}  // namespace

void remember_conditional(CUgraphNode node, const CUDA_CONDITIONAL_NODE_PARAMS& params) {
  conditionals[node] = {
      .params = {static_cast<ConditionalType>(params.type), params.handle, params.size, at(params.ctx)},
      .bodies = {params.phGraph_out, params.phGraph_out + params.size}};
}

void print_account(CUgraph graph) {
  Json nodes = Json::object();
  add_nodes(graph, nodes);
  std::printf("account %s\n", to_text({{"dot", dot_of(graph)}, {"nodes", nodes}}).c_str());
}
