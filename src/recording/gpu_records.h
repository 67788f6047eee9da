// Records of what ran on the GPU.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "recording/enumerations.h"
#include "recording/retention.h"
#include "recording/values.h"

namespace ctrace::record {

struct GpuSpan {
  std::optional<Nanoseconds> start{};  // absent if CUPTI had no times for it
  Nanoseconds duration = 0;
  uint32_t device = 0;
  uint32_t context = 0;
  uint32_t stream = 0;
  Correlation correlation{};
  NodeId node{};  // the executable's own id for the node; 0 for eager work
  static void fields(auto& self, auto&& visit) {
    visit("start", self.start);
    visit("duration", self.duration);
    visit("device", self.device);
    visit("context", self.context);
    visit("stream", self.stream);
    visit("correlation", self.correlation);
    visit("node", self.node);
  }
};

// What all runs of a kernel with one launch configuration share.
struct KernelShape {
  static constexpr std::string_view kName = "kernel shape";
  static constexpr uint32_t kNumber = 13;
  static Retention retention() { return Retention::kDefinition; }
  ShapeId id{};
  StringId name{};
  Dim3 grid{};
  Dim3 block{};
  Dim3 cluster{};
  uint32_t static_shared_memory = 0;
  uint32_t dynamic_shared_memory = 0;
  uint32_t registers = 0;
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("name", self.name);
    visit("grid", self.grid);
    visit("block", self.block);
    visit("cluster", self.cluster);
    visit("static shared memory", self.static_shared_memory);
    visit("dynamic shared memory", self.dynamic_shared_memory);
    visit("registers", self.registers);
  }
};

struct KernelRan {
  static constexpr std::string_view kName = "kernel ran";
  static constexpr uint32_t kNumber = 14;
  static Retention retention() { return Retention::kEvictable; }
  GpuSpan span{};
  ShapeId shape{};
  std::optional<KernelShape> own_shape{};  // replaces `shape` once the file's table of shapes is full
  static void fields(auto& self, auto&& visit) {
    visit("span", self.span);
    visit("shape", self.shape);
    visit("own shape", self.own_shape);
  }
};

struct CopyRan {
  static constexpr std::string_view kName = "copy ran";
  static constexpr uint32_t kNumber = 15;
  static Retention retention() { return Retention::kEvictable; }
  GpuSpan span{};
  uint64_t bytes = 0;
  CopyKind kind{};
  CopyMemory source{};
  CopyMemory destination{};
  static void fields(auto& self, auto&& visit) {
    visit("span", self.span);
    visit("bytes", self.bytes);
    visit("kind", self.kind);
    visit("source", self.source);
    visit("destination", self.destination);
  }
};

struct MemsetRan {
  static constexpr std::string_view kName = "memset ran";
  static constexpr uint32_t kNumber = 16;
  static Retention retention() { return Retention::kEvictable; }
  GpuSpan span{};
  uint64_t bytes = 0;
  CopyMemory destination{};
  static void fields(auto& self, auto&& visit) {
    visit("span", self.span);
    visit("bytes", self.bytes);
    visit("destination", self.destination);
  }
};

// A replay that was timed at graph level.
struct GraphRan {
  static constexpr std::string_view kName = "graph ran";
  static constexpr uint32_t kNumber = 17;
  static Retention retention() { return Retention::kEvictable; }
  GpuSpan span{};
  ExecutableId executable{};
  static void fields(auto& self, auto&& visit) {
    visit("span", self.span);
    visit("executable", self.executable);
  }
};

struct NodeTime {
  uint32_t node = 0;      // its position in the executable: a graph's own nodes, then each nested graph's
  Nanoseconds start = 0;  // relative to the replay's start
  Nanoseconds duration = 0;
  static void fields(auto& self, auto&& visit) {
    visit("node", self.node);
    visit("start", self.start);
    visit("duration", self.duration);
  }
};

// A replay whose nodes were timed by the marker kernels of an instrumented copy.
struct NodesRan {
  static constexpr std::string_view kName = "nodes ran";
  static constexpr uint32_t kNumber = 78;
  static Retention retention() { return Retention::kEvictable; }
  GpuSpan span{};
  ExecutableId executable{};
  std::vector<NodeTime> nodes{};
  static void fields(auto& self, auto&& visit) {
    visit("span", self.span);
    visit("executable", self.executable);
    visit("nodes", self.nodes);
  }
};

// The increase in a GPU's hardware counters over one sampling interval.
struct CounterSample {
  static constexpr uint32_t kAlways = 10'000;
  Nanoseconds duration = 0;
  uint64_t bytes_read = 0;  // from DRAM
  uint64_t bytes_written = 0;
  uint32_t sm_active = 0;  // of kAlways, as the mean of all SMs
  uint32_t tensor_active = 0;
  static void fields(auto& self, auto&& visit) {
    visit("duration", self.duration);
    visit("bytes read", self.bytes_read);
    visit("bytes written", self.bytes_written);
    visit("SM active", self.sm_active);
    visit("tensor active", self.tensor_active);
  }
};

// Consecutive samples: each starts where the previous one ends.
struct CounterSamples {
  static constexpr std::string_view kName = "counter samples";
  static constexpr uint32_t kNumber = 81;
  static Retention retention() { return Retention::kEvictable; }
  uint32_t device = 0;
  Nanoseconds start = 0;
  std::vector<CounterSample> samples{};
  static void fields(auto& self, auto&& visit) {
    visit("device", self.device);
    visit("start", self.start);
    visit("samples", self.samples);
  }
};

struct DeviceGraphRan {
  static constexpr std::string_view kName = "device graph ran";
  static constexpr uint32_t kNumber = 18;
  static Retention retention() { return Retention::kEvictable; }
  GpuSpan span{};
  ExecutableId executable{};
  ExecutableId launcher{};
  DeviceLaunchMode mode{};
  static void fields(auto& self, auto&& visit) {
    visit("span", self.span);
    visit("executable", self.executable);
    visit("launcher", self.launcher);
    visit("mode", self.mode);
  }
};

}  // namespace ctrace::record
