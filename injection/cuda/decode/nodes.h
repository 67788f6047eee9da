// The driver's parameter structs as node parameters. Only for calls that succeeded: pointers are followed.
#pragma once

#include <cuda.h>

#include <span>

#include "injection/cuda/ids.h"
#include "recording/node_params.h"

namespace ctrace::injection {

// CUDA_MEMCPY2D, CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER.
template <class Copy>
CopyNode decode_copy(const Copy& copy, CUcontext context) {
  const auto end = [](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array) {
    const Address pointer = type == CU_MEMORYTYPE_HOST ? address_of(host) : address_of(device);
    return CopyEnd{.memory = static_cast<MemoryType>(type),
                   .address = type == CU_MEMORYTYPE_ARRAY ? address_of(array) : pointer};
  };
  CopyNode node{.source = end(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray),
                .destination = end(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray),
                .width_bytes = copy.WidthInBytes,
                .height = copy.Height,
                .depth = 1,
                .context = address_of(context)};
  const auto place = [](CopyEnd& side, size_t x_bytes, size_t y, size_t pitch) {
    side.x_bytes = x_bytes;
    side.y = y;
    if (side.memory != MemoryType::kArray) side.pitch = pitch;
  };
  place(node.source, copy.srcXInBytes, copy.srcY, copy.srcPitch);
  place(node.destination, copy.dstXInBytes, copy.dstY, copy.dstPitch);
  if constexpr (requires { copy.Depth; }) {
    const auto deepen = [](CopyEnd& side, size_t z, size_t level, size_t height) {
      side.z = z;
      side.level = level;
      if (side.memory != MemoryType::kArray) side.height = height;
    };
    deepen(node.source, copy.srcZ, copy.srcLOD, copy.srcHeight);
    deepen(node.destination, copy.dstZ, copy.dstLOD, copy.dstHeight);
    node.depth = copy.Depth;
  }
  return node;
}

template <class Memset>
MemsetNode decode_memset(const Memset& memset, CUcontext context) {
  return {.destination = address_of(memset.dst),
          .pitch = memset.pitch,
          .value = memset.value,
          .element_size = memset.elementSize,
          .width = memset.width,
          .height = memset.height,
          .context = address_of(context)};
}

template <class Host>
HostNode decode_host(const Host& host) {
  return {.function = address_of(host.fn), .user_data = address_of(host.userData)};
}

PoolProperties decode_pool(const CUmemPoolProps& pool);
std::vector<MemoryAccess> decode_access(std::span<const CUmemAccessDesc> descriptors);

template <class Allocation>
AllocationNode decode_allocation(const Allocation& allocation) {
  return {.address = address_of(allocation.dptr),
          .bytes = allocation.bytesize,
          .pool = decode_pool(allocation.poolProps),
          .access = decode_access({allocation.accessDescs, allocation.accessDescCount})};
}

BatchMemoryNode decode_batch(std::span<const CUstreamBatchMemOpParams> operations, uint32_t flags,
                             CUcontext context);

SemaphoreSignalNode decode_semaphores(const CUexternalSemaphore* semaphores,
                                      const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS* params, size_t count);
SemaphoreWaitNode decode_semaphores(const CUexternalSemaphore* semaphores,
                                    const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS* params, size_t count);

struct CudaState;

// What the decoding of one node may need besides its struct.
struct NodeSetting {
  CudaState* cuda = nullptr;
  CUcontext context = nullptr;  // the one that the call names, or the current one
  CUgraphNode node = nullptr;   // to query; null for an executable's copy of it
  // The struct may have come from a getter, and then its arrays were the node's own, which the call has
  // freed.
  bool replaces = false;
};

// One for each struct that an Add, SetParams or Exec...SetParams call takes.
NodeParams decode_node(const CUDA_KERNEL_NODE_PARAMS_v1& params, NodeSetting setting);
NodeParams decode_node(const CUDA_KERNEL_NODE_PARAMS_v2& params, NodeSetting setting);
NodeParams decode_node(const CUDA_MEMCPY3D& params, NodeSetting setting);
NodeParams decode_node(const CUDA_MEMSET_NODE_PARAMS_v1& params, NodeSetting setting);
NodeParams decode_node(const CUDA_HOST_NODE_PARAMS_v1& params, NodeSetting setting);
NodeParams decode_node(const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v1& params, NodeSetting setting);
NodeParams decode_node(const CUDA_EXT_SEM_WAIT_NODE_PARAMS_v1& params, NodeSetting setting);
NodeParams decode_node(const CUDA_MEM_ALLOC_NODE_PARAMS_v1& params, NodeSetting setting);
NodeParams decode_node(const CUDA_BATCH_MEM_OP_NODE_PARAMS& params, NodeSetting setting);
NodeParams decode_node(const CUgraphNodeParams& params, NodeSetting setting);

// `data` may be null, for default edges.
std::vector<Dependency> decode_dependencies(const Ids& ids, const CUgraphNode* nodes,
                                            const CUgraphEdgeData* data, size_t count);

}  // namespace ctrace::injection
