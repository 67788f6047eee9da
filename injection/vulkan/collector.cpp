#include "injection/vulkan/collector.h"

#include <algorithm>
#include <span>

namespace ctrace::injection::vulkan {
namespace {

std::vector<Query> timestamps_of(const Wrap& wrap) {
  std::vector<Query> queries;
  for (const Submitted& launch : wrap.launches) {
    for (const Contents::Kernel& kernel : launch.contents->kernels) {
      if (kernel.timestamps)
        queries.insert(queries.end(), kernel.timestamps->begin(), kernel.timestamps->end());
    }
  }
  return queries;
}

// The queue waits for timestamps that come before this in the same queue. A barrier is not enough on
// NVIDIA's.
void copy_results(const Next& next, const Wrap& wrap, std::span<const Query> queries) {
  for (uint32_t first = 0, count = 0; first < queries.size(); first += count) {
    const auto goes_on = [&] {
      const uint32_t position = first + count;
      return position < queries.size() && position % QueryBlock::kSize != 0 &&
             queries[position].pool == queries[first].pool &&
             queries[position].index == queries[first].index + count;
    };
    for (count = 1; goes_on();) ++count;
    const QueryBlock& block = *wrap.results[first / QueryBlock::kSize];
    next.CmdCopyQueryPoolResults(
        wrap.after, queries[first].pool, queries[first].index, count, block.buffer,
        (block.first + (first % QueryBlock::kSize)) * sizeof(QueryResult), sizeof(QueryResult),
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT | VK_QUERY_RESULT_WAIT_BIT);
  }
  const VkMemoryBarrier to_host{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  next.CmdPipelineBarrier(wrap.after, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                          &to_host, 0, nullptr, 0, nullptr);
}

void add_timing(const Next& next, QueryStore& store, Wrap& wrap) {
  std::vector<Query> queries = timestamps_of(wrap);
  wrap.results.resize(((queries.size() + 1) / QueryBlock::kSize) + 1);
  for (LentBlock& block : wrap.results) {
    block = store.lend(QueryStore::Use::kResults);
    if (!block) return wrap.results.clear();
    std::fill_n(block->results, QueryBlock::kSize, QueryResult{});
  }
  const QueryBlock& own = *wrap.results.front();
  next.CmdResetQueryPool(wrap.before, own.pool, own.first, 2);
  next.CmdWriteTimestamp(wrap.before, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, own.pool, own.first);
  next.CmdWriteTimestamp(wrap.after, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, own.pool, own.first + 1);
  queries.insert(queries.begin(),
                 {{.pool = own.pool, .index = own.first}, {.pool = own.pool, .index = own.first + 1}});
  copy_results(next, wrap, queries);
}

}  // namespace

Collector::~Collector() {
  for (const auto& [handle, queue] : queues_) next_.DestroyCommandPool(next_.device, queue.pool, nullptr);
  for (VkFence fence : fences_) next_.DestroyFence(next_.device, fence, nullptr);
}

VkCommandBuffer Collector::begin_buffer(const QueueFacts& queue) {
  QueueState& state = queues_[queue.handle];
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     .queueFamilyIndex = queue.family};
  if (state.pool == VK_NULL_HANDLE &&
      next_.CreateCommandPool(next_.device, &pool, nullptr, &state.pool) != VK_SUCCESS) {
    state.pool = VK_NULL_HANDLE;
    return VK_NULL_HANDLE;
  }
  VkCommandBuffer buffer = VK_NULL_HANDLE;
  if (state.spare.empty()) {
    const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = state.pool,
                                          .commandBufferCount = 1};
    if (next_.AllocateCommandBuffers(next_.device, &one, &buffer) != VK_SUCCESS) return VK_NULL_HANDLE;
    next_.SetDeviceLoaderData(next_.device, buffer);
  } else {
    buffer = state.spare.back();
    state.spare.pop_back();
  }
  const VkCommandBufferBeginInfo once{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  return next_.BeginCommandBuffer(buffer, &once) == VK_SUCCESS ? buffer : VK_NULL_HANDLE;
}

VkFence Collector::take_fence() {
  VkFence fence = VK_NULL_HANDLE;
  if (spare_fences_.empty()) {
    const VkFenceCreateInfo plain{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return next_.CreateFence(next_.device, &plain, nullptr, &fence) == VK_SUCCESS
               ? fences_.emplace_back(fence)
               : VK_NULL_HANDLE;
  }
  fence = spare_fences_.back();
  spare_fences_.pop_back();
  return next_.ResetFences(next_.device, 1, &fence) == VK_SUCCESS ? fence : VK_NULL_HANDLE;
}

const Wrap* Collector::wrap(Submission& submission, std::vector<Submitted> launches, bool timed) {
  const std::scoped_lock lock(mutex_);
  if (submission.fence == VK_NULL_HANDLE) submission.fence = take_fence();
  if (submission.fence == VK_NULL_HANDLE) return nullptr;
  Wrap wrap{.launches = std::move(launches),
            .before = begin_buffer(submission.queue),
            .after = begin_buffer(submission.queue)};
  if (wrap.before == VK_NULL_HANDLE || wrap.after == VK_NULL_HANDLE) return nullptr;
  for (const Submitted& launch : wrap.launches) {
    for (const LentBlock& block : launch.contents->blocks)
      next_.CmdResetQueryPool(wrap.before, block->pool, block->first, QueryBlock::kSize);
  }
  if (timed) add_timing(next_, store_, wrap);
  if (next_.EndCommandBuffer(wrap.before) != VK_SUCCESS || next_.EndCommandBuffer(wrap.after) != VK_SUCCESS)
    return nullptr;
  return &submission.wraps.emplace_back(std::move(wrap));
}

void Collector::recycle(Submission& submission) {
  std::vector<VkCommandBuffer>& spare = queues_[submission.queue.handle].spare;
  for (const Wrap& wrap : submission.wraps) spare.insert(spare.end(), {wrap.before, wrap.after});
  if (submission.fence != VK_NULL_HANDLE) spare_fences_.push_back(submission.fence);
}

void Collector::take_back(Submission& submission) {
  const std::scoped_lock lock(mutex_);
  recycle(submission);
}

void Collector::give_up(Submission submission) {
  const std::scoped_lock lock(mutex_);
  given_up_.push_back(std::move(submission));
}

void Collector::follow(Submission submission) {
  constexpr size_t kBetweenCollections = 64;  // so that few buffers and fences serve a busy queue
  std::unique_lock lock(mutex_);
  std::deque<Submission>& pending = queues_[submission.queue.handle].pending;
  pending.push_back(std::move(submission));
  const bool is_due = pending.size() % kBetweenCollections == 0;
  lock.unlock();
  if (is_due) collect();
}

void Collector::write_records(const Submission& submission, const Wrap& wrap) {
  const QueueFacts& queue = submission.queue;
  const auto result = [&](size_t position) {
    return wrap.results[position / QueryBlock::kSize]->results[position % QueryBlock::kSize];
  };
  const auto span_at = [&](size_t position, Correlation correlation) {
    record::GpuSpan span{.device = device_index_, .stream = queue.stream, .correlation = correlation};
    if (result(0).available == 0 || result(position).available == 0 || result(position + 1).available == 0)
      return span;
    span.start = clock_.time_of(result(position).ticks, queue.valid_bits);
    span.duration = clock_.time_of(result(position + 1).ticks, queue.valid_bits) - *span.start;
    return span;
  };
  if (result(0).available != 0) clock_.adjust(result(0).ticks, queue.valid_bits, submission.time);

  std::vector<TimedReplay> replays;
  for (size_t position = 0; const auto& [contents, correlation] : wrap.launches) {
    const auto count = [&, executable = contents->executable](const record::GpuSpan& span) {
      if (span.start)
        replays.push_back(
            {.executable = executable,
             .by_node = span.node != NodeId{},
             .replay = {.correlation = span.correlation, .start = *span.start, .duration = span.duration}});
    };
    const size_t first = position;
    for (uint32_t index = 0; index < contents->kernels.size(); ++index) {
      if (!contents->kernels[index].timestamps) continue;
      record::GpuSpan span = span_at(position += 2, correlation);
      span.node = node_of(GraphId{number(contents->executable)}, index);
      output_.recorder.write(record::KernelRan{.span = span, .shape = contents->kernels[index].shape});
      count(span);
    }
    if (position != first || wrap.launches.size() != 1) continue;
    const record::GpuSpan whole = span_at(0, correlation);
    output_.recorder.write(record::GraphRan{.span = whole, .executable = contents->executable});
    count(whole);
  }
  output_.histograms.add(replays);
}

bool Collector::collect() {
  const std::scoped_lock lock(mutex_);
  bool all_done = true;
  for (auto& [handle, queue] : queues_) {
    for (; !queue.pending.empty(); queue.pending.pop_front()) {
      Submission& oldest = queue.pending.front();
      const VkResult status = next_.GetFenceStatus(next_.device, oldest.fence);
      if (status == VK_NOT_READY) break;
      for (const Wrap& wrap : oldest.wraps) {
        if (status == VK_SUCCESS && !wrap.results.empty()) write_records(oldest, wrap);
      }
      recycle(oldest);
    }
    all_done &= queue.pending.empty();
  }
  output_.histograms.renew_if_due();
  return all_done;
}

}  // namespace ctrace::injection::vulkan
