// Records about the traced process and the recording itself.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/counters.h"
#include "recording/retention.h"
#include "recording/values.h"

namespace ctrace::record {

// Stands for a record whose type is newer than the reader. It is never written.
struct Unknown {
  static constexpr std::string_view kName = "unknown";
  static constexpr uint32_t kNumber = 0;
  uint64_t type_number = 0;
  static void fields(auto& self, auto&& visit) { visit("type number", self.type_number); }
};

struct String {
  static constexpr std::string_view kName = "string";
  static constexpr uint32_t kNumber = 1;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t id = 0;
  std::string text{};
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("text", self.text);
  }
};

struct Process {
  static constexpr std::string_view kName = "process";
  static constexpr uint32_t kNumber = 2;
  static Retention retention() { return Retention::kDefinition; }
  std::string tool_version{};
  std::string run{};
  std::string host{};
  uint32_t pid = 0;
  std::vector<std::string> command{};
  std::optional<uint32_t> rank{};
  static void fields(auto& self, auto&& visit) {
    visit("tool version", self.tool_version);
    visit("run", self.run);
    visit("host", self.host);
    visit("pid", self.pid);
    visit("command", self.command);
    visit("rank", self.rank);
  }
};

struct Cuda {
  static constexpr std::string_view kName = "cuda";
  static constexpr uint32_t kNumber = 3;
  static Retention retention() { return Retention::kDefinition; }
  std::string driver_version{};
  std::string cupti_version{};
  std::string cupti_path{};
  std::string graph_trace{};
  uint64_t sample_every = 0;  // 0: the default, increasing interval
  std::string engine = "cupti";
  uint64_t locate = 0;
  static void fields(auto& self, auto&& visit) {
    visit("driver version", self.driver_version);
    visit("cupti version", self.cupti_version);
    visit("cupti path", self.cupti_path);
    visit("graph trace", self.graph_trace);
    visit("sample every", self.sample_every);
    visit("engine", self.engine);
    visit("locate", self.locate);
  }
};

// What bounds a kernel's occupancy.
struct DeviceLimits {
  uint32_t compute_major = 0;
  uint32_t compute_minor = 0;
  uint32_t sms = 0;
  uint32_t threads_per_sm = 0;
  uint32_t blocks_per_sm = 0;
  uint32_t registers_per_sm = 0;
  uint32_t shared_memory_per_sm = 0;
  uint32_t reserved_shared_memory = 0;  // for each block
  static void fields(auto& self, auto&& visit) {
    visit("compute major", self.compute_major);
    visit("compute minor", self.compute_minor);
    visit("SMs", self.sms);
    visit("threads per SM", self.threads_per_sm);
    visit("blocks per SM", self.blocks_per_sm);
    visit("registers per SM", self.registers_per_sm);
    visit("shared memory per SM", self.shared_memory_per_sm);
    visit("reserved shared memory", self.reserved_shared_memory);
  }
};

struct Device {
  static constexpr std::string_view kName = "device";
  static constexpr uint32_t kNumber = 4;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t index = 0;
  std::string name{};
  std::string visible_as{};  // its entry in CUDA_VISIBLE_DEVICES
  std::optional<DeviceLimits> limits{};
  static void fields(auto& self, auto&& visit) {
    visit("index", self.index);
    visit("name", self.name);
    visit("visible as", self.visible_as);
    visit("limits", self.limits);
  }
};

// Describes the thread that wrote this record.
struct Thread {
  static constexpr std::string_view kName = "thread";
  static constexpr uint32_t kNumber = 5;
  static Retention retention() { return Retention::kEvictable; }
  std::string name{};
  Address stack{};  // its lowest address
  uint64_t stack_bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("stack", self.stack);
    visit("stack bytes", self.stack_bytes);
  }
};

// One moment on the recording's clock and on the system's.
struct ClockAnchor {
  static constexpr std::string_view kName = "clock anchor";
  static constexpr uint32_t kNumber = 6;
  static Retention retention() { return Retention::kEvictable; }
  Nanoseconds time = 0;
  Nanoseconds wall = 0;
  Nanoseconds monotonic = 0;
  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("wall", self.wall);
    visit("monotonic", self.monotonic);
  }
};

struct Count {
  static constexpr std::string_view kName = "count";
  static constexpr uint32_t kNumber = 7;
  Counter counter{};
  uint64_t amount = 0;
  [[nodiscard]] Retention retention() const {
    // This counter is written at every submission, so it must not fill the file.
    return counter == Counter::kUntimedVulkanKernels ? Retention::kEvictable : Retention::kDefinition;
  }
  static void fields(auto& self, auto&& visit) {
    visit("counter", self.counter);
    visit("amount", self.amount);
  }
};

// What the tracer told the user on standard error.
struct Notice {
  static constexpr std::string_view kName = "notice";
  static constexpr uint32_t kNumber = 8;
  static Retention retention() { return Retention::kDefinition; }
  std::string text{};
  static void fields(auto& self, auto&& visit) { visit("text", self.text); }
};

// Marks a clean end.
struct End {
  static constexpr std::string_view kName = "end";
  static constexpr uint32_t kNumber = 9;
  static Retention retention() { return Retention::kDefinition; }
  Nanoseconds time = 0;
  static void fields(auto& self, auto&& visit) { visit("time", self.time); }
};

// Added by `run`, which sees how its own child ends.
struct Killed {
  static constexpr std::string_view kName = "killed";
  static constexpr uint32_t kNumber = 56;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t signal = 0;

  static void fields(auto& self, auto&& visit) { visit("signal", self.signal); }
};

// The process has written over its command line, as servers do to name their workers.
struct Titled {
  static constexpr std::string_view kName = "titled";
  static constexpr uint32_t kNumber = 60;
  static Retention retention() { return Retention::kDefinition; }
  Nanoseconds time = 0;
  std::string title{};

  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("title", self.title);
  }
};

}  // namespace ctrace::record
