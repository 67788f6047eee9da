#include "injection/cuda/decode/nodes.h"

#include <cstring>

#include "injection/cuda/decode/kernel.h"
#include "injection/cuda/state.h"

namespace ctrace::injection {
namespace {

MemoryLocation decode_location(const CUmemLocation& location) {
  return {.type = static_cast<LocationType>(location.type), .id = location.id};
}

MemoryOperation decode_operation(const CUstreamBatchMemOpParams& params) {
  MemoryOperation decoded{.operation = static_cast<MemoryOperationType>(params.operation)};
  const auto with_value = [&](const auto& operation, bool wide) {
    decoded.address = address_of(operation.address);
    decoded.value = wide ? operation.value64 : operation.value;
    decoded.flags = operation.flags;
  };
  switch (params.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      with_value(params.waitValue, params.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64);
      break;
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      with_value(params.writeValue, params.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64);
      break;
    case CU_STREAM_MEM_OP_BARRIER:
      decoded.flags = params.memoryBarrier.flags;
      break;
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
      decoded.flags = params.flushRemoteWrites.flags;
      break;
    default:
      decoded.raw = Bytes{std::string(reinterpret_cast<const char*>(&params), sizeof params)};
  }
  return decoded;
}

template <class Params>
std::vector<SemaphoreOperation> decode_operations(const CUexternalSemaphore* semaphores, const Params* params,
                                                  size_t count) {
  std::vector<SemaphoreOperation> operations;
  for (size_t i = 0; i < count; ++i) {
    const auto& values = params[i].params;
    operations.push_back({.semaphore = address_of(semaphores[i]),
                          .fence_value = values.fence.value,
                          .nvscisync = values.nvSciSync.reserved,
                          .key = values.keyedMutex.key,
                          .flags = params[i].flags});
    if constexpr (requires { values.keyedMutex.timeoutMs; })
      operations.back().timeout_ms = values.keyedMutex.timeoutMs;
  }
  return operations;
}

// The 32 bits that follow `member` in CUgraphNodeParams. Newer headers name them; older drivers demand zero
// there.
template <class Member>
uint32_t word_after(const Member& member) {
  uint32_t word = 0;
  std::memcpy(&word, reinterpret_cast<const char*>(&member) + sizeof(void*), sizeof word);
  return word;
}

// The node's parameters as they are now, without arrays if the driver cannot be asked.
template <class Params>
Params fresh(CUresult (*getter)(CUgraphNode, Params*), CUgraphNode node) {
  Params params{};
  return query(getter, node, &params) ? params : Params{};
}

template <class Params>
NodeParams decode_semaphore_node(const Params& params, NodeSetting setting) {
  const auto decode = [](const auto& some) -> NodeParams {
    return decode_semaphores(some.extSemArray, some.paramsArray, some.numExtSems);
  };
  if (!setting.replaces) return decode(params);
  if constexpr (std::is_same_v<decltype(params.paramsArray), const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS*>) {
    return decode(fresh(setting.cuda->driver.wait_node_params, setting.node));
  } else {
    return decode(fresh(setting.cuda->driver.signal_node_params, setting.node));
  }
}

NodeParams decode_batch_node(const auto& params, NodeSetting setting) {
  const auto decode = [&](const auto& some) {
    return decode_batch({some.paramArray, some.count}, params.flags,
                        params.ctx != nullptr ? params.ctx : setting.context);
  };
  return setting.replaces ? decode(fresh(setting.cuda->driver.batch_node_params, setting.node))
                          : decode(params);
}

NodeParams decode_kernel_node(const auto& params, NodeSetting setting) {
  KernelLaunch launch = kernel_launch(params, setting.context);
  if (setting.replaces) {
    const CUDA_KERNEL_NODE_PARAMS_v2 now = fresh(setting.cuda->driver.kernel_node_params, setting.node);
    launch.kernel_params = now.kernelParams;
    launch.extra = now.extra;
  }
  return decode_kernel(*setting.cuda, launch, setting.node);
}

}  // namespace

PoolProperties decode_pool(const CUmemPoolProps& pool) {
  return {.allocation_type = static_cast<AllocationType>(pool.allocType),
          .handle_types = static_cast<HandleTypes>(pool.handleTypes),
          .location = decode_location(pool.location),
          .max_size = pool.maxSize,
          .usage = pool.usage};
}

std::vector<MemoryAccess> decode_access(std::span<const CUmemAccessDesc> descriptors) {
  std::vector<MemoryAccess> access;
  for (const CUmemAccessDesc& descriptor : descriptors) {
    access.push_back({.location = decode_location(descriptor.location),
                      .flags = static_cast<AccessFlags>(descriptor.flags)});
  }
  return access;
}

BatchMemoryNode decode_batch(std::span<const CUstreamBatchMemOpParams> operations, uint32_t flags,
                             CUcontext context) {
  BatchMemoryNode node{.flags = flags, .context = address_of(context)};
  for (const CUstreamBatchMemOpParams& operation : operations)
    node.operations.push_back(decode_operation(operation));
  return node;
}

SemaphoreSignalNode decode_semaphores(const CUexternalSemaphore* semaphores,
                                      const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS* params, size_t count) {
  return {decode_operations(semaphores, params, count)};
}

SemaphoreWaitNode decode_semaphores(const CUexternalSemaphore* semaphores,
                                    const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS* params, size_t count) {
  return {decode_operations(semaphores, params, count)};
}

NodeParams decode_node(const CUDA_KERNEL_NODE_PARAMS_v1& params, NodeSetting setting) {
  return decode_kernel_node(params, setting);
}

NodeParams decode_node(const CUDA_KERNEL_NODE_PARAMS_v2& params, NodeSetting setting) {
  return decode_kernel_node(params, setting);
}

NodeParams decode_node(const CUDA_MEMCPY3D& params, NodeSetting setting) {
  return decode_copy(params, setting.context);
}

NodeParams decode_node(const CUDA_MEMSET_NODE_PARAMS_v1& params, NodeSetting setting) {
  return decode_memset(params, setting.context);
}

NodeParams decode_node(const CUDA_HOST_NODE_PARAMS_v1& params, NodeSetting /*setting*/) {
  return decode_host(params);
}

NodeParams decode_node(const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v1& params, NodeSetting setting) {
  return decode_semaphore_node(params, setting);
}

NodeParams decode_node(const CUDA_EXT_SEM_WAIT_NODE_PARAMS_v1& params, NodeSetting setting) {
  return decode_semaphore_node(params, setting);
}

NodeParams decode_node(const CUDA_MEM_ALLOC_NODE_PARAMS_v1& params, NodeSetting /*setting*/) {
  return decode_allocation(params);
}

NodeParams decode_node(const CUDA_BATCH_MEM_OP_NODE_PARAMS& params, NodeSetting setting) {
  return decode_batch_node(params, setting);
}

NodeParams decode_node(const CUgraphNodeParams& params, NodeSetting setting) {
  const auto or_current = [&](CUcontext context) { return context != nullptr ? context : setting.context; };
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return decode_kernel_node(params.kernel, setting);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return decode_copy(params.memcpy.copyParams, or_current(params.memcpy.copyCtx));
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return decode_memset(params.memset, or_current(params.memset.ctx));
    case CU_GRAPH_NODE_TYPE_HOST: {
      HostNode host = decode_host(params.host);
      if (const uint32_t mode = word_after(params.host.userData)) host.sync_mode = HostSyncMode{mode};
      return host;
    }
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return ChildGraphNode{.source_graph = setting.cuda->graphs.find_graph(params.graph.graph),
                            .moved = word_after(params.graph.graph) == 1};
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return EmptyNode{};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return EventWaitNode{address_of(params.eventWait.event)};
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return EventRecordNode{address_of(params.eventRecord.event)};
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      return decode_semaphore_node(params.extSemSignal, setting);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return decode_semaphore_node(params.extSemWait, setting);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return decode_allocation(params.alloc);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return FreeNode{address_of(params.free.dptr)};
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return decode_batch_node(params.memOp, setting);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return ConditionalNode{.condition = static_cast<ConditionalType>(params.conditional.type),
                             .handle = params.conditional.handle,
                             .bodies = params.conditional.size,
                             .context = address_of(or_current(params.conditional.ctx))};
    default:
      return UnknownNode{.type_number = static_cast<uint32_t>(params.type)};
  }
}

std::vector<Dependency> decode_dependencies(const Ids& ids, const CUgraphNode* nodes,
                                            const CUgraphEdgeData* data, size_t count) {
  std::vector<Dependency> dependencies(count);
  for (size_t i = 0; i < count; ++i) {
    const CUgraphEdgeData edge = data == nullptr ? CUgraphEdgeData{} : data[i];
    dependencies[i] = {.node = ids.of(nodes[i]),
                       .type = EdgeType{edge.type},
                       .from_port = edge.from_port,
                       .to_port = edge.to_port};
  }
  return dependencies;
}

}  // namespace ctrace::injection
