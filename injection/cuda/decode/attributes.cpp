#include "injection/cuda/decode/attributes.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "injection/cuda/state.h"

namespace ctrace::injection {
namespace {

// Newer than the oldest headers that we build with. Each has a 32-bit value.
constexpr uint32_t kNvlinkUtilCentricScheduling = 16;
constexpr uint32_t kPortableClusterSizeMode = 17;
constexpr uint32_t kSharedMemoryMode = 18;

uint32_t first_word(const CUlaunchAttributeValue& value) {
  uint32_t word = 0;
  std::memcpy(&word, &value, sizeof word);
  return word;
}

Dim3 dim3(const auto& value) { return {.x = value.x, .y = value.y, .z = value.z}; }

bool is_default(uint32_t id, const CUlaunchAttributeValue& value) {
  if (id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP)
    return value.memSyncDomainMap.default_ == 0 && value.memSyncDomainMap.remote == 1;
  return std::ranges::all_of(value.pad, [](char byte) { return byte == 0; });
}

}  // namespace

void decode_attribute(uint32_t id, const CUlaunchAttributeValue& value, LaunchAttributes& attributes) {
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
      break;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      attributes.access_policy_window = {
          .base = address_of(value.accessPolicyWindow.base_ptr),
          .bytes = value.accessPolicyWindow.num_bytes,
          .hit_ratio = value.accessPolicyWindow.hitRatio,
          .hit = static_cast<AccessProperty>(value.accessPolicyWindow.hitProp),
          .miss = static_cast<AccessProperty>(value.accessPolicyWindow.missProp)};
      break;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      attributes.cooperative = value.cooperative != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
      attributes.synchronization_policy = static_cast<SyncPolicy>(value.syncPolicy);
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      attributes.cluster_dimension = dim3(value.clusterDim);
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      attributes.cluster_scheduling_policy =
          static_cast<ClusterPolicy>(value.clusterSchedulingPolicyPreference);
      break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      attributes.programmatic_stream_serialization = value.programmaticStreamSerializationAllowed != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
      attributes.programmatic_event = {
          .event = address_of(value.programmaticEvent.event),
          .flags = value.programmaticEvent.flags,
          .trigger_at_block_start = value.programmaticEvent.triggerAtBlockStart != 0};
      break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      attributes.priority = value.priority;
      break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
      attributes.memory_sync_domain_map = {.default_domain = value.memSyncDomainMap.default_,
                                           .remote_domain = value.memSyncDomainMap.remote};
      break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      attributes.memory_sync_domain = static_cast<SyncDomain>(value.memSyncDomain);
      break;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      attributes.preferred_cluster_dimension = dim3(value.preferredClusterDim);
      break;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
      attributes.launch_completion_event = {.event = address_of(value.launchCompletionEvent.event),
                                            .flags = value.launchCompletionEvent.flags};
      break;
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE: {
      const bool enabled = value.deviceUpdatableKernelNode.deviceUpdatable != 0;
      attributes.device_updatable = {
          .enabled = enabled,
          .device_node = enabled ? address_of(value.deviceUpdatableKernelNode.devNode) : Address{}};
      break;
    }
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      attributes.shared_memory_carveout = value.sharedMemCarveout;
      break;
    case kNvlinkUtilCentricScheduling:
      attributes.nvlink_util_centric_scheduling = first_word(value) != 0;
      break;
    case kPortableClusterSizeMode:
      attributes.portable_cluster_size_mode = PortableClusterMode{first_word(value)};
      break;
    case kSharedMemoryMode:
      attributes.shared_memory_mode = SharedMemoryMode{first_word(value)};
      break;
    default:
      attributes.unknown.push_back({.id = id, .value = {std::string(value.pad, sizeof value.pad)}});
  }
}

bool query_attributes(CudaState& cuda, CUgraphNode node, LaunchAttributes& attributes) {
  static constexpr auto kOfNodes = std::to_array<uint32_t>(
      {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
       CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
       CU_LAUNCH_ATTRIBUTE_PRIORITY, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
       CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION,
       CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
       kNvlinkUtilCentricScheduling, kPortableClusterSizeMode, kSharedMemoryMode});
  // Each refusal takes a line of the driver's log, so an attribute that it does not know is asked for once.
  std::atomic<uint32_t>& refused = cuda.refused_attributes;
  bool answered = false;
  for (const uint32_t id : kOfNodes) {
    if ((refused.load(std::memory_order_relaxed) & (1U << id)) != 0) continue;
    CUlaunchAttributeValue value{};
    if (!query(cuda.driver.kernel_node_attribute, node, static_cast<CUlaunchAttributeID>(id), &value)) {
      if (!answered) return false;  // every driver knows the first, so the node is the trouble
      refused |= 1U << id;
      continue;
    }
    answered = true;
    if (!is_default(id, value)) decode_attribute(id, value, attributes);
  }
  return true;
}

}  // namespace ctrace::injection
