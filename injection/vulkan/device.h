// The program's devices, and what is known of the objects on those that use VK_NVX_binary_import.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "injection/vulkan/collector.h"
#include "injection/vulkan/engine.h"
#include "injection/vulkan/module_image.h"

namespace ctrace::injection::vulkan {

// What the physical device offers, and what the program has asked of it.
struct DeviceFacts {
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice gpu = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<uint32_t> valid_bits;  // of timestamps, by queue family; all 0 in a group of GPUs
  std::vector<uint32_t> queues;      // how many, by family
  bool multiview = false;
  bool can_calibrate = false;
};

struct CommandPool {
  uint32_t family = 0;
  bool takes_timestamps = false;
  std::unordered_set<VkCommandBuffer> buffers{};
};

// The program lets one thread at a time use a command buffer, so this needs no lock.
struct CommandBuffer {
  uint32_t family = 0;
  bool takes_timestamps = false;
  bool is_primary = true;
  std::string name{};

  // Since it was begun.
  bool times_kernels = false;
  std::optional<bool>
      ends_suspended{};            // its last render pass, if it has one; nothing may come before it resumes
  std::vector<uint32_t> labels{};  // range paths, the innermost last
  std::shared_ptr<Contents> contents{};  // null until the first launch
  LentBlock block{};
  uint32_t queries_used = 0;  // of that block
};

struct Queue {
  uint32_t stream = 0;
  bool is_named = false;
  std::vector<uint64_t> labels{};  // ids of open ranges
};

struct Tracing {
  Tracing(VulkanEngine& its_engine, const Next& next, DeviceFacts device_facts, uint32_t index);

  // Null for one that we do not know.
  CommandBuffer* find(VkCommandBuffer buffer);
  Queue& find(VkQueue queue);

  VulkanEngine& engine;
  const DeviceFacts facts;
  QueryStore store;  // before all that borrows from it
  Collector collector;

  Mutex<Lock::kVulkanObjects> mutex;  // guards the maps, and not their entries
  std::unordered_map<VkCuModuleNVX, KernelLayouts> modules;
  std::unordered_map<VkCuFunctionNVX, Function> functions;
  std::unordered_map<VkCommandPool, CommandPool> pools;
  std::unordered_map<VkCommandBuffer, CommandBuffer> buffers;
  std::unordered_map<VkQueue, Queue> queues;
};

struct Device {
  Next next;
  std::unique_ptr<Tracing> tracing;  // null unless it uses the extension
};

// The first with `facts` starts the recording.
void add_device(const Next& next, const std::optional<DeviceFacts>& facts);
// Collects what is left, and destroys our objects on it.
void remove_device(VkDevice device);
// Some programs destroy an instance and leave its devices. Their driver is then unloaded.
void abandon_devices_of(VkInstance instance);

// `handle` is a live device, queue or command buffer.
Device& device_of(const void* handle);

}  // namespace ctrace::injection::vulkan
