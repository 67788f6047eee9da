// The calls that make, fill, reset and free command buffers.
#include <array>

#include "injection/vulkan/command_graph.h"
#include "injection/vulkan/hooks.h"

namespace ctrace::injection::vulkan {
namespace {

template <class Body>
void with_buffer(const Device& device, VkCommandBuffer handle, Body body) {
  run_safely([&] {
    if (CommandBuffer* buffer = device.tracing->find(handle)) body(*buffer);
  });
}

template <class Body>
void with_maps(const Device& device, Body body) {
  run_safely([&] {
    const std::scoped_lock lock(device.tracing->mutex);
    body(*device.tracing);
  });
}

void remove_buffer(Tracing& tracing, VkCommandBuffer handle) {
  if (const auto entry = tracing.buffers.extract(handle)) forget_graph(tracing.engine, entry.mapped());
}

VkResult create_pool(VkDevice handle, const VkCommandPoolCreateInfo* info,
                     const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  const Device& device = device_of(handle);
  const VkResult result = device.next.CreateCommandPool(handle, info, allocator, pool);
  if (result != VK_SUCCESS) return result;
  with_maps(device, [&](Tracing& tracing) {
    tracing.pools[*pool] = {.family = info->queueFamilyIndex,
                            .takes_timestamps = tracing.facts.valid_bits.at(info->queueFamilyIndex) != 0 &&
                                                (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) == 0};
  });
  return result;
}

void destroy_pool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks* allocator) {
  const Device& device = device_of(handle);
  with_maps(device, [&](Tracing& tracing) {
    for (VkCommandBuffer buffer : tracing.pools[pool].buffers) remove_buffer(tracing, buffer);
    tracing.pools.erase(pool);
  });
  device.next.DestroyCommandPool(handle, pool, allocator);
}

VkResult reset_pool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags) {
  const Device& device = device_of(handle);
  with_maps(device, [&](Tracing& tracing) {
    for (VkCommandBuffer buffer : tracing.pools[pool].buffers)
      forget_graph(tracing.engine, tracing.buffers[buffer]);
  });
  return device.next.ResetCommandPool(handle, pool, flags);
}

VkResult allocate(VkDevice handle, const VkCommandBufferAllocateInfo* info, VkCommandBuffer* buffers) {
  const Device& device = device_of(handle);
  const VkResult result = device.next.AllocateCommandBuffers(handle, info, buffers);
  if (result != VK_SUCCESS) return result;
  with_maps(device, [&](Tracing& tracing) {
    CommandPool& pool = tracing.pools[info->commandPool];
    for (VkCommandBuffer buffer : std::span(buffers, info->commandBufferCount)) {
      pool.buffers.insert(buffer);
      tracing.buffers[buffer] = {.family = pool.family,
                                 .takes_timestamps = pool.takes_timestamps,
                                 .is_primary = info->level == VK_COMMAND_BUFFER_LEVEL_PRIMARY};
    }
  });
  return result;
}

void free_buffers(VkDevice handle, VkCommandPool pool, uint32_t count, const VkCommandBuffer* buffers) {
  const Device& device = device_of(handle);
  with_maps(device, [&](Tracing& tracing) {
    for (VkCommandBuffer buffer : std::span(buffers, count)) {
      tracing.pools[pool].buffers.erase(buffer);
      remove_buffer(tracing, buffer);
    }
  });
  device.next.FreeCommandBuffers(handle, pool, count, buffers);
}

VkResult reset(VkCommandBuffer handle, VkCommandBufferResetFlags flags) {
  const Device& device = device_of(handle);
  with_buffer(device, handle, [&](CommandBuffer& buffer) { forget_graph(device.tracing->engine, buffer); });
  return device.next.ResetCommandBuffer(handle, flags);
}

VkResult begin(VkCommandBuffer handle, const VkCommandBufferBeginInfo* info) {
  const Device& device = device_of(handle);
  with_buffer(device, handle, [&](CommandBuffer& buffer) {
    forget_graph(device.tracing->engine, buffer);
    // Twice in one primary buffer, or on two queues at once, it would write its queries with no reset
    // between.
    const bool may_overlap = (info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0 &&
                             (!buffer.is_primary || device.tracing->facts.queues.at(buffer.family) > 1);
    buffer.times_kernels =
        device.tracing->engine.times_each_kernel() && buffer.takes_timestamps && !may_overlap;
  });
  return device.next.BeginCommandBuffer(handle, info);
}

VkResult end(VkCommandBuffer handle) {
  const Device& device = device_of(handle);
  CommandBuffer* buffer = device.tracing->find(handle);
  if (buffer == nullptr || !buffer->contents) return device.next.EndCommandBuffer(handle);
  Call call(device.tracing->engine, "vkEndCommandBuffer");
  const VkResult result = call.returns(device.next.EndCommandBuffer(handle));
  if (result == VK_SUCCESS && buffer->is_primary) run_safely([&] { end_graph(*buffer, call); });
  return result;
}

void launch(VkCommandBuffer handle, const VkCuLaunchInfoNVX* info) {
  const Device& device = device_of(handle);
  Call call(device.tracing->engine, "vkCmdCuLaunchKernelNVX");
  std::optional<std::array<Query, 2>> timestamps;
  with_buffer(device, handle,
              [&](CommandBuffer& buffer) { timestamps = add_launch(*device.tracing, buffer, call, *info); });
  const auto write_timestamp = [&](size_t which) {
    if (timestamps)
      device.next.CmdWriteTimestamp(handle, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, (*timestamps)[which].pool,
                                    (*timestamps)[which].index);
  };
  write_timestamp(0);
  device.next.CmdCuLaunchKernelNVX(handle, info);
  write_timestamp(1);
}

void execute(VkCommandBuffer handle, uint32_t count, const VkCommandBuffer* secondaries) {
  const Device& device = device_of(handle);
  std::optional<Call> call;
  with_buffer(device, handle, [&](CommandBuffer& buffer) {
    for (VkCommandBuffer one : std::span(secondaries, count)) {
      const CommandBuffer* secondary = device.tracing->find(one);
      if (secondary == nullptr) continue;
      if (secondary->ends_suspended) buffer.ends_suspended = secondary->ends_suspended;
      if (secondary->contents)
        add_secondary(buffer, call ? *call : call.emplace(device.tracing->engine, "vkCmdExecuteCommands"),
                      *secondary->contents);
    }
  });
  device.next.CmdExecuteCommands(handle, count, secondaries);
}

template <auto Function>
void begin_rendering(VkCommandBuffer handle, const VkRenderingInfo* info) {
  const Device& device = device_of(handle);
  with_buffer(device, handle, [&](CommandBuffer& buffer) {
    buffer.ends_suspended = (info->flags & VK_RENDERING_SUSPENDING_BIT) != 0;
  });
  (device.next.*Function)(handle, info);
}

}  // namespace

std::span<const Hook> command_buffer_hooks() {
  static const std::array hooks = {
      CTRACE_HOOK(CreateCommandPool, create_pool),
      CTRACE_HOOK(DestroyCommandPool, destroy_pool),
      CTRACE_HOOK(ResetCommandPool, reset_pool),
      CTRACE_HOOK(AllocateCommandBuffers, allocate),
      CTRACE_HOOK(FreeCommandBuffers, free_buffers),
      CTRACE_HOOK(ResetCommandBuffer, reset),
      CTRACE_HOOK(BeginCommandBuffer, begin),
      CTRACE_HOOK(EndCommandBuffer, end),
      CTRACE_HOOK(CmdCuLaunchKernelNVX, launch),
      CTRACE_HOOK(CmdExecuteCommands, execute),
      CTRACE_HOOK(CmdBeginRendering, begin_rendering<&Next::CmdBeginRendering>),
      CTRACE_HOOK(CmdBeginRenderingKHR, begin_rendering<&Next::CmdBeginRenderingKHR>)};
  return hooks;
}

}  // namespace ctrace::injection::vulkan
