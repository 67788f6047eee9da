#include "injection/vulkan/device.h"

#include <atomic>
#include <shared_mutex>
#include <utility>

#include "injection/host/safety.h"

namespace ctrace::injection::vulkan {
namespace {

// Every call is passed on through this, whether or not tracing has started.
struct Devices {
  Mutex<Lock::kLeaf, std::shared_mutex> mutex;
  std::unordered_map<const void*, std::unique_ptr<Device>> all;
  std::once_flag start;
  std::atomic<VulkanEngine*> engine = nullptr;
};

// Never destroyed: the program may use Vulkan in its exit handlers.
Devices& devices() {
  static auto* const only = new Devices;
  return *only;
}

std::unique_ptr<Tracing> trace(const Next& next, const DeviceFacts& facts) {
  std::call_once(devices().start, [] {
    const auto make = [](Output& output, Origins& origins) -> std::unique_ptr<Engine> {
      return std::make_unique<VulkanEngine>(output, origins);
    };
    devices().engine = static_cast<VulkanEngine*>(start_tracer("-vulkan", make));
  });
  VulkanEngine* engine = devices().engine;
  return engine == nullptr ? nullptr : engine->trace(next, facts);
}

}  // namespace

Tracing::Tracing(VulkanEngine& its_engine, const Next& next, DeviceFacts device_facts, uint32_t index)
    : engine(its_engine),
      facts(std::move(device_facts)),
      store(next, facts.memory),
      collector(engine.output, next, store,
                GpuClock(engine.recorder, next, facts.properties.limits.timestampPeriod, facts.can_calibrate),
                index) {}

CommandBuffer* Tracing::find(VkCommandBuffer buffer) {
  const std::scoped_lock lock(mutex);
  const auto found = buffers.find(buffer);
  return found == buffers.end() ? nullptr : &found->second;
}

Queue& Tracing::find(VkQueue queue) {
  const std::scoped_lock lock(mutex);
  const auto [entry, added] = queues.try_emplace(queue);
  if (added) entry->second.stream = engine.next_stream++;
  return entry->second;
}

void add_device(const Next& next, const std::optional<DeviceFacts>& facts) {
  auto device = std::make_unique<Device>(Device{.next = next, .tracing = nullptr});
  if (facts) run_safely([&] { device->tracing = trace(device->next, *facts); });
  const std::scoped_lock lock(devices().mutex);
  // One that is there was abandoned, and its objects can no longer be destroyed.
  std::ignore = std::exchange(devices().all[dispatch_key(next.device)], std::move(device)).release();
}

void remove_device(VkDevice device) {
  if (Tracing* tracing = device_of(device).tracing.get())
    run_safely([&] { tracing->engine.stop_tracing(*tracing); });
  std::unique_lock lock(devices().mutex);
  const auto removed = devices().all.extract(dispatch_key(device));
  lock.unlock();
}

void abandon_devices_of(VkInstance instance) {
  if (VulkanEngine* engine = devices().engine) run_safely([&] { engine->stop_tracing_devices_of(instance); });
}

Device& device_of(const void* handle) {
  const std::shared_lock lock(devices().mutex);
  return *devices().all.at(dispatch_key(handle));
}

}  // namespace ctrace::injection::vulkan
