// Puts our command buffers around the program's, in the batches of a submission.
#pragma once

#include <algorithm>
#include <deque>
#include <span>
#include <variant>

#include "injection/vulkan/call.h"
#include "injection/vulkan/device.h"

namespace ctrace::injection::vulkan {

// The two forms of a batch differ in how they list command buffers.
inline std::span<const VkCommandBuffer> entries_of(const VkSubmitInfo& batch) {
  return {batch.pCommandBuffers, batch.commandBufferCount};
}
inline std::span<const VkCommandBufferSubmitInfo> entries_of(const VkSubmitInfo2& batch) {
  return {batch.pCommandBufferInfos, batch.commandBufferInfoCount};
}

inline VkCommandBuffer handle_of(VkCommandBuffer entry) { return entry; }
inline VkCommandBuffer handle_of(const VkCommandBufferSubmitInfo& entry) { return entry.commandBuffer; }

inline VkCommandBuffer entry_for(const VkSubmitInfo& /*batch*/, VkCommandBuffer handle) { return handle; }
inline VkCommandBufferSubmitInfo entry_for(const VkSubmitInfo2& /*batch*/, VkCommandBuffer handle) {
  return {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, .commandBuffer = handle};
}

inline VkSubmitInfo with_entries(VkSubmitInfo batch, std::span<const VkCommandBuffer> entries) {
  batch.commandBufferCount = static_cast<uint32_t>(entries.size());
  batch.pCommandBuffers = entries.data();
  return batch;
}
inline VkSubmitInfo2 with_entries(VkSubmitInfo2 batch, std::span<const VkCommandBufferSubmitInfo> entries) {
  batch.commandBufferInfoCount = static_cast<uint32_t>(entries.size());
  batch.pCommandBufferInfos = entries.data();
  return batch;
}

inline bool is_traced(const CommandBuffer* buffer) {
  return buffer != nullptr && buffer->contents && buffer->contents->executable != ExecutableId{};
}

using ChainLink = std::variant<VkDeviceGroupSubmitInfo, VkTimelineSemaphoreSubmitInfo, VkProtectedSubmitInfo>;

// A VkDeviceGroupSubmitInfo counts the batch's buffers again. Makes `chain` lead to a copy of it, and returns
// that; or null, if a struct of unknown size comes before it.
inline VkDeviceGroupSubmitInfo* copy_chain_to_masks(const void*& chain, std::deque<ChainLink>& links) {
  const auto copy = [&]<class Link>(const Link* link) -> Link& {
    auto& made = std::get<Link>(links.emplace_back(*link));
    chain = &made;
    return made;
  };
  switch (static_cast<const VkBaseInStructure*>(chain)->sType) {
    case VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO:
      return &copy(static_cast<const VkDeviceGroupSubmitInfo*>(chain));
    case VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO:
      return copy_chain_to_masks(copy(static_cast<const VkTimelineSemaphoreSubmitInfo*>(chain)).pNext, links);
    case VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO:
      return copy_chain_to_masks(copy(static_cast<const VkProtectedSubmitInfo*>(chain)).pNext, links);
    default:
      return nullptr;
  }
}

// The program's batches, with our buffers added. They stand inside a batch, so that its semaphores cover
// them: the program may then submit the same buffer to another queue.
template <class Batch>
class Rewriter {
 public:
  Rewriter(Tracing& tracing, VkQueue queue, const Call& call)
      : tracing_(tracing), next_id_(number(call.record.correlation)) {
    submission = {.queue = {.handle = queue, .stream = tracing.find(queue).stream},
                  .time = call.record.start,
                  .kept = call.kept};
  }

  void add(const Batch& batch) {
    const auto entries = entries_of(batch);
    std::vector<Entry>& list = lists_.emplace_back();
    Batch copy = batch;
    VkDeviceGroupSubmitInfo* masks = nullptr;
    const bool has_masks =
        find_in_chain<void>(batch.pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO) != nullptr;
    if (has_masks) masks = copy_chain_to_masks(copy.pNext, links_);
    if (has_masks && masks == nullptr) return add_untimed(batch, list);

    for (size_t first = 0, count = 0; first < entries.size(); first += count) {
      count = length_of_group(entries.subspan(first));
      const Wrap* wrap = wrap_of(entries.subspan(first, count), submission.kept);
      if (wrap != nullptr) list.push_back(entry_for(batch, wrap->before));
      std::ranges::copy(entries.subspan(first, count), std::back_inserter(list));
      if (wrap != nullptr) list.push_back(entry_for(batch, wrap->after));
    }
    // Only a device of one GPU has wraps.
    if (masks != nullptr && list.size() != entries.size()) {
      masks->commandBufferCount = static_cast<uint32_t>(list.size());
      masks->pCommandBufferDeviceMasks = masks_.emplace_back(list.size(), 1).data();
    }
    batches.push_back(with_entries(copy, list));
  }

  std::vector<Batch> batches;
  Submission submission;
  std::vector<Submitted> launches;
  uint64_t untimed_kernels = 0;

 private:
  using Entry = std::remove_const_t<typename decltype(entries_of(Batch()))::element_type>;

  // The batch stays as it is, and its queries are reset in one before it.
  void add_untimed(const Batch& batch, std::vector<Entry>& list) {
    if (const Wrap* wrap = wrap_of(entries_of(batch), /*timed=*/false)) {
      list = {entry_for(batch, wrap->before)};
      batches.push_back(with_entries(Batch{.sType = batch.sType}, list));
    }
    batches.push_back(batch);
  }

  // One buffer, or all that a suspended render pass joins.
  size_t length_of_group(std::span<const Entry> entries) {
    size_t length = 0;
    for (bool suspended = false; length == 0 || (suspended && length < entries.size()); ++length) {
      if (const CommandBuffer* buffer = tracing_.find(handle_of(entries[length])))
        suspended = buffer->ends_suspended.value_or(suspended);
    }
    return length;
  }

  const Wrap* wrap_of(std::span<const Entry> entries, bool timed) {
    const size_t first = launches.size();
    for (const Entry& entry : entries) {
      const CommandBuffer* buffer = tracing_.find(handle_of(entry));
      if (!is_traced(buffer)) continue;
      launches.push_back({.contents = buffer->contents, .correlation = Correlation{next_id_++}});
      submission.queue.family = buffer->family;
      submission.queue.valid_bits =
          buffer->takes_timestamps ? tracing_.facts.valid_bits.at(buffer->family) : 0;
    }
    const auto own = std::span(launches).subspan(first);
    const Wrap* wrap = own.empty() || submission.queue.valid_bits == 0
                           ? nullptr
                           : tracing_.collector.wrap(submission, {own.begin(), own.end()}, timed);
    for (const Submitted& launch : own) {
      for (const Contents::Kernel& kernel : launch.contents->kernels)
        untimed_kernels += wrap == nullptr || wrap->results.empty() ||
                                   (!kernel.timestamps && tracing_.engine.times_each_kernel())
                               ? 1
                               : 0;
    }
    return wrap;
  }

  Tracing& tracing_;
  uint64_t next_id_;
  // What the batches point to.
  std::deque<std::vector<Entry>> lists_;
  std::deque<std::vector<uint32_t>> masks_;
  std::deque<ChainLink> links_;
};

}  // namespace ctrace::injection::vulkan
