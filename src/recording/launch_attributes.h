// The launch attributes of a kernel node. An attribute that is absent has its default value.
#pragma once

#include <optional>
#include <vector>

#include "recording/enumerations.h"
#include "recording/values.h"

namespace ctrace {

struct AccessPolicyWindow {
  Address base{};
  uint64_t bytes = 0;
  float hit_ratio = 0;
  AccessProperty hit{};
  AccessProperty miss{};
  bool operator==(const AccessPolicyWindow&) const = default;
  static void fields(auto& self, auto&& visit) {
    visit("base", self.base);
    visit("bytes", self.bytes);
    visit("hit ratio", self.hit_ratio);
    visit("hit", self.hit);
    visit("miss", self.miss);
  }
};

struct ProgrammaticEvent {
  Address event{};
  int32_t flags = 0;
  bool trigger_at_block_start = false;
  bool operator==(const ProgrammaticEvent&) const = default;
  static void fields(auto& self, auto&& visit) {
    visit("event", self.event);
    visit("flags", self.flags);
    visit("trigger at block start", self.trigger_at_block_start);
  }
};

struct CompletionEvent {
  Address event{};
  int32_t flags = 0;
  bool operator==(const CompletionEvent&) const = default;
  static void fields(auto& self, auto&& visit) {
    visit("event", self.event);
    visit("flags", self.flags);
  }
};

struct SyncDomainMap {
  uint32_t default_domain = 0;
  uint32_t remote_domain = 0;
  bool operator==(const SyncDomainMap&) const = default;
  static void fields(auto& self, auto&& visit) {
    visit("default domain", self.default_domain);
    visit("remote domain", self.remote_domain);
  }
};

struct DeviceUpdatable {
  bool enabled = false;
  Address device_node{};
  bool operator==(const DeviceUpdatable&) const = default;
  static void fields(auto& self, auto&& visit) {
    visit("enabled", self.enabled);
    visit("device node", self.device_node);
  }
};

struct UnknownAttribute {
  uint32_t id = 0;
  Bytes value{};
  bool operator==(const UnknownAttribute&) const = default;
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("value", self.value);
  }
};

struct LaunchAttributes {
  std::optional<AccessPolicyWindow> access_policy_window{};
  std::optional<bool> cooperative{};
  std::optional<SyncPolicy> synchronization_policy{};
  std::optional<Dim3> cluster_dimension{};
  std::optional<ClusterPolicy> cluster_scheduling_policy{};
  std::optional<bool> programmatic_stream_serialization{};
  std::optional<ProgrammaticEvent> programmatic_event{};
  std::optional<int32_t> priority{};
  std::optional<SyncDomainMap> memory_sync_domain_map{};
  std::optional<SyncDomain> memory_sync_domain{};
  std::optional<Dim3> preferred_cluster_dimension{};
  std::optional<CompletionEvent> launch_completion_event{};
  std::optional<DeviceUpdatable> device_updatable{};
  std::optional<uint32_t> shared_memory_carveout{};
  std::optional<bool> nvlink_util_centric_scheduling{};
  std::optional<PortableClusterMode> portable_cluster_size_mode{};
  std::optional<SharedMemoryMode> shared_memory_mode{};
  std::vector<UnknownAttribute> unknown{};
  bool operator==(const LaunchAttributes&) const = default;
  static void fields(auto& self, auto&& visit) {
    visit("access policy window", self.access_policy_window);
    visit("cooperative", self.cooperative);
    visit("synchronization policy", self.synchronization_policy);
    visit("cluster dimension", self.cluster_dimension);
    visit("cluster scheduling policy", self.cluster_scheduling_policy);
    visit("programmatic stream serialization", self.programmatic_stream_serialization);
    visit("programmatic event", self.programmatic_event);
    visit("priority", self.priority);
    visit("memory sync domain map", self.memory_sync_domain_map);
    visit("memory sync domain", self.memory_sync_domain);
    visit("preferred cluster dimension", self.preferred_cluster_dimension);
    visit("launch completion event", self.launch_completion_event);
    visit("device updatable", self.device_updatable);
    visit("shared memory carveout", self.shared_memory_carveout);
    visit("nvlink util centric scheduling", self.nvlink_util_centric_scheduling);
    visit("portable cluster size mode", self.portable_cluster_size_mode);
    visit("shared memory mode", self.shared_memory_mode);
    visit("unknown", self.unknown);
  }
};

}  // namespace ctrace
