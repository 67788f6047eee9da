// The layer's engine: the devices that are traced, and the thread that collects their timestamps.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "injection/output/maintenance.h"
#include "injection/tracer.h"
#include "injection/vulkan/dispatch.h"

namespace ctrace::injection::vulkan {

struct DeviceFacts;
struct Tracing;

class VulkanEngine final : public Engine {
 public:
  VulkanEngine(Output& to, Origins& all_origins) : output(to), origins(all_origins), maintenance_(to) {}

  void start() override;
  void end() override;

  // Null once the process is exiting.
  std::unique_ptr<Tracing> trace(const Next& next, const DeviceFacts& facts);
  // Both collect what is left first.
  void stop_tracing(Tracing& tracing);
  void stop_tracing_devices_of(VkInstance instance);

  // False with --graph-trace=graph.
  [[nodiscard]] bool times_each_kernel() const { return output.options.graph_trace != GraphTrace::kGraph; }

  Output& output;
  Recorder& recorder = output.recorder;
  Origins& origins;
  std::atomic<uint64_t> next_correlation = 1;
  std::atomic<uint32_t> next_graph = 1;  // graphs and executables are numbered together, as CUPTI does
  std::atomic<uint32_t> next_stream = 0;

 private:
  void keep_collecting();

  Mutex<Lock::kVulkanCollection> mutex_;  // guards the rest
  Maintenance maintenance_;
  std::vector<Tracing*> traced_;
  std::vector<VkPhysicalDevice> gpus_;
  bool running_ = false;
};

}  // namespace ctrace::injection::vulkan
