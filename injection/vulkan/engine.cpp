#include "injection/vulkan/engine.h"

#include <algorithm>
#include <thread>

#include "injection/host/threads.h"
#include "injection/vulkan/device.h"
#include "recording/process_records.h"
#include "recording/vulkan_records.h"

namespace ctrace::injection::vulkan {
namespace {

using namespace std::chrono_literals;

// Our fence may come a moment after the one that the program waited for.
void collect_the_rest(Tracing& tracing, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!tracing.collector.collect() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(100us);
}

}  // namespace

void VulkanEngine::keep_collecting() {
  while (true) {
    std::this_thread::sleep_for(Maintenance::kPeriod);
    const std::scoped_lock lock(mutex_);
    if (!running_) return;
    for (Tracing* tracing : traced_) tracing->collector.collect();
    maintenance_.run();
  }
}

void VulkanEngine::start() {
  maintenance_.start();
  origins.start();
  const std::scoped_lock lock(mutex_);
  start_thread("cupti-trace", [this] { keep_collecting(); });
  running_ = true;
}

void VulkanEngine::end() {
  const std::scoped_lock lock(mutex_);
  running_ = false;
  for (Tracing* tracing : traced_) collect_the_rest(*tracing, 100ms);
  maintenance_.end();
}

std::unique_ptr<Tracing> VulkanEngine::trace(const Next& next, const DeviceFacts& facts) {
  const std::scoped_lock lock(mutex_);
  if (!running_) return nullptr;
  const auto index = static_cast<uint32_t>(std::ranges::find(gpus_, facts.gpu) - gpus_.begin());
  if (index == gpus_.size()) gpus_.push_back(facts.gpu);
  const uint32_t version = facts.properties.apiVersion;
  recorder.write(record::Vulkan{.api_version = std::to_string(VK_API_VERSION_MAJOR(version)) + "." +
                                               std::to_string(VK_API_VERSION_MINOR(version)),
                                .graph_trace = times_each_kernel() ? "node" : "graph"});
  recorder.write(record::Device{.index = index, .name = facts.properties.deviceName});
  auto tracing = std::make_unique<Tracing>(*this, next, facts, index);
  traced_.push_back(tracing.get());
  return tracing;
}

void VulkanEngine::stop_tracing(Tracing& tracing) {
  const std::scoped_lock lock(mutex_);
  std::erase(traced_, &tracing);
  collect_the_rest(tracing, 1s);
}

void VulkanEngine::stop_tracing_devices_of(VkInstance instance) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(traced_, [&](Tracing* tracing) {
    if (tracing->facts.instance == instance) collect_the_rest(*tracing, 100ms);
    return tracing->facts.instance == instance;
  });
}

}  // namespace ctrace::injection::vulkan
