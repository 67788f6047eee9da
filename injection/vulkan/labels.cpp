// Debug labels, which act as NVTX ranges do: a command buffer's are those of capture time, and a queue's
// those around launches.
#include <array>
#include <bit>

#include "injection/host/safety.h"
#include "injection/origins/annotations.h"
#include "injection/vulkan/device.h"
#include "injection/vulkan/hooks.h"

namespace ctrace::injection::vulkan {
namespace {

template <class Body>
const Next& if_traced(const void* handle, Body body) {
  const Device& device = device_of(handle);
  if (device.tracing) run_safely([&] { body(*device.tracing); });
  return device.next;
}

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

void begin_in_buffer(VkCommandBuffer handle, const VkDebugUtilsLabelEXT* label) {
  const Next& next = if_traced(handle, [&](Tracing& tracing) {
    if (CommandBuffer* buffer = tracing.find(handle))
      buffer->labels.push_back(tracing.engine.origins.range_path_below(
          buffer->labels.empty() ? 0 : buffer->labels.back(), text_of(label->pLabelName)));
  });
  next.CmdBeginDebugUtilsLabelEXT(handle, label);
}

// It may end a label that an earlier buffer began.
void end_in_buffer(VkCommandBuffer handle) {
  const Next& next = if_traced(handle, [&](Tracing& tracing) {
    if (CommandBuffer* buffer = tracing.find(handle); buffer != nullptr && !buffer->labels.empty())
      buffer->labels.pop_back();
  });
  next.CmdEndDebugUtilsLabelEXT(handle);
}

void begin_in_queue(VkQueue queue, const VkDebugUtilsLabelEXT* label) {
  const Next& next = if_traced(queue, [&](Tracing& tracing) {
    tracing.find(queue).labels.push_back(start_range(nullptr, text_of(label->pLabelName)));
  });
  next.QueueBeginDebugUtilsLabelEXT(queue, label);
}

void end_in_queue(VkQueue queue) {
  const Next& next = if_traced(queue, [&](Tracing& tracing) {
    std::vector<uint64_t>& labels = tracing.find(queue).labels;
    if (labels.empty()) return;
    end_range(labels.back());
    labels.pop_back();
  });
  next.QueueEndDebugUtilsLabelEXT(queue);
}

void insert_in_queue(VkQueue queue, const VkDebugUtilsLabelEXT* label) {
  const Next& next = if_traced(queue, [&](Tracing&) { mark(nullptr, text_of(label->pLabelName)); });
  next.QueueInsertDebugUtilsLabelEXT(queue, label);
}

VkResult name_object(VkDevice device, const VkDebugUtilsObjectNameInfoEXT* info) {
  const Next& next = if_traced(device, [&](Tracing& tracing) {
    const std::string name = text_of(info->pObjectName);
    if (info->objectType == VK_OBJECT_TYPE_QUEUE && !name.empty()) {
      tracing.find(std::bit_cast<VkQueue>(info->objectHandle)).is_named = true;
      name_stream(Address{info->objectHandle}, name);
    }
    if (info->objectType != VK_OBJECT_TYPE_COMMAND_BUFFER) return;
    if (CommandBuffer* buffer = tracing.find(std::bit_cast<VkCommandBuffer>(info->objectHandle)))
      buffer->name = name;
  });
  return next.SetDebugUtilsObjectNameEXT(device, info);
}

}  // namespace

std::span<const Hook> label_hooks() {
  static const std::array hooks = {CTRACE_HOOK(CmdBeginDebugUtilsLabelEXT, begin_in_buffer),
                                   CTRACE_HOOK(CmdEndDebugUtilsLabelEXT, end_in_buffer),
                                   CTRACE_HOOK(QueueBeginDebugUtilsLabelEXT, begin_in_queue),
                                   CTRACE_HOOK(QueueEndDebugUtilsLabelEXT, end_in_queue),
                                   CTRACE_HOOK(QueueInsertDebugUtilsLabelEXT, insert_in_queue),
                                   CTRACE_HOOK(SetDebugUtilsObjectNameEXT, name_object)};
  return hooks;
}

}  // namespace ctrace::injection::vulkan
