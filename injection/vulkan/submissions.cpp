// The calls that submit command buffers, and wait for them.
#include <array>
#include <utility>

#include "injection/vulkan/call.h"
#include "injection/vulkan/device.h"
#include "injection/vulkan/hooks.h"
#include "injection/vulkan/rewriter.h"
#include "recording/executable_records.h"
#include "recording/origin_records.h"

namespace ctrace::injection::vulkan {
namespace {

void write_launches(Tracing& tracing, const Submission& submission, std::span<const Submitted> launches,
                    uint64_t untimed_kernels) {
  Recorder& recorder = tracing.engine.recorder;
  if (Queue& queue = tracing.find(submission.queue.handle); !std::exchange(queue.is_named, true)) {
    recorder.write(record::StreamNamed{.stream = address_of(submission.queue.handle),
                                       .name = "queue " + std::to_string(queue.stream) + " (family " +
                                               std::to_string(submission.queue.family) + ")"});
  }
  if (!submission.kept) return;
  recorder.count(Counter::kUntimedVulkanKernels, untimed_kernels);
  for (const auto& [contents, correlation] : launches) {
    recorder.write(record::Launched{
        .stamp = {.sequence = recorder.next_sequence(), .correlation = correlation, .time = submission.time},
        .executable = contents->executable,
        .stream = submission.queue.stream});
  }
}

template <auto Function, class Batch>
VkResult submit(VkQueue queue, uint32_t count, const Batch* batches, VkFence fence) {
  const Device& device = device_of(queue);
  Tracing& tracing = *device.tracing;
  const auto pass_on = device.next.*Function;
  uint32_t launches = 0;
  for (const Batch& batch : std::span(batches, count)) {
    for (const auto& entry : entries_of(batch)) launches += is_traced(tracing.find(handle_of(entry))) ? 1 : 0;
  }
  if (launches == 0) return pass_on(queue, count, batches, fence);

  Call call(tracing.engine, std::is_same_v<Batch, VkSubmitInfo> ? "vkQueueSubmit" : "vkQueueSubmit2",
            launches);
  call.record.stream = address_of(queue);
  call.announce();
  std::optional<Rewriter<Batch>> rewritten;
  run_safely([&] {
    Rewriter<Batch> rewriter(tracing, queue, call);
    for (const Batch& batch : std::span(batches, count)) rewriter.add(batch);
    rewritten.emplace(std::move(rewriter));
  });
  if (!rewritten) return call.returns(pass_on(queue, count, batches, fence));

  Submission& submission = rewritten->submission;
  const VkResult result =
      pass_on(queue, static_cast<uint32_t>(rewritten->batches.size()), rewritten->batches.data(),
              fence == VK_NULL_HANDLE ? submission.fence : fence);
  run_safely([&] {
    if (result != VK_SUCCESS) {
      call.record.origin = call.engine.origins.current();
      return tracing.collector.take_back(submission);
    }
    write_launches(tracing, submission, rewritten->launches, rewritten->untimed_kernels);
    if (submission.fence == VK_NULL_HANDLE) return;
    if (fence != VK_NULL_HANDLE && pass_on(queue, 0, nullptr, submission.fence) != VK_SUCCESS)
      return tracing.collector.give_up(std::move(submission));
    tracing.collector.follow(std::move(submission));
  });
  return call.returns(result);
}

template <class Wait>
VkResult record_wait(const void* handle, std::string_view name, Wait wait) {
  Call call(device_of(handle).tracing->engine, name);
  run_safely([&] { call.record.origin = call.engine.origins.current(); });
  call.announce();
  return call.returns(wait());
}

VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                         uint64_t timeout) {
  const auto wait = [&] { return device_of(device).next.WaitForFences(device, count, fences, all, timeout); };
  return timeout == 0 ? wait() : record_wait(device, "vkWaitForFences", wait);
}

template <auto Function>
VkResult wait_for_semaphores(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  const auto wait = [&] { return (device_of(device).next.*Function)(device, info, timeout); };
  return timeout == 0 ? wait() : record_wait(device, "vkWaitSemaphores", wait);
}

VkResult wait_for_queue(VkQueue queue) {
  return record_wait(queue, "vkQueueWaitIdle", [&] { return device_of(queue).next.QueueWaitIdle(queue); });
}

VkResult wait_for_device(VkDevice device) {
  return record_wait(device, "vkDeviceWaitIdle",
                     [&] { return device_of(device).next.DeviceWaitIdle(device); });
}

}  // namespace

std::span<const Hook> submission_hooks() {
  static const std::array hooks = {
      CTRACE_HOOK(QueueSubmit, submit<&Next::QueueSubmit>),
      CTRACE_HOOK(QueueSubmit2, submit<&Next::QueueSubmit2>),
      CTRACE_HOOK(QueueSubmit2KHR, submit<&Next::QueueSubmit2KHR>),
      CTRACE_HOOK(WaitForFences, wait_for_fences),
      CTRACE_HOOK(WaitSemaphores, wait_for_semaphores<&Next::WaitSemaphores>),
      CTRACE_HOOK(WaitSemaphoresKHR, wait_for_semaphores<&Next::WaitSemaphoresKHR>),
      CTRACE_HOOK(QueueWaitIdle, wait_for_queue),
      CTRACE_HOOK(DeviceWaitIdle, wait_for_device)};
  return hooks;
}

}  // namespace ctrace::injection::vulkan
