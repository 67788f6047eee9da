// Submissions that are on their way through the GPU, and the records that they give when they are done.
//
// A launch's timestamps stand in the program's command buffer, so every submission of it writes the same
// queries. Two buffers of ours go around it: one resets them, and one copies them to a place of this
// submission's own. A fence of ours says when that is done, and is only ever polled.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "injection/output/output.h"
#include "injection/vulkan/contents.h"
#include "injection/vulkan/gpu_clock.h"

namespace ctrace::injection::vulkan {

struct Submitted {
  std::shared_ptr<const Contents> contents;
  Correlation correlation{};
};

// Our two buffers, around one of the program's, or around several that share a render pass.
struct Wrap {
  std::vector<Submitted> launches;
  VkCommandBuffer before = VK_NULL_HANDLE;
  VkCommandBuffer after = VK_NULL_HANDLE;
  std::vector<LentBlock> results{};  // its own two timestamps, then each timed kernel's; none if they ran out
};

struct QueueFacts {
  VkQueue handle;
  uint32_t stream;
  uint32_t family;
  uint32_t valid_bits;
};

struct Submission {
  QueueFacts queue;
  Nanoseconds time = 0;
  bool kept = true;
  std::deque<Wrap> wraps{};
  VkFence fence = VK_NULL_HANDLE;
};

// Only a thread that holds a queue may make calls that name it.
class Collector {
 public:
  Collector(Output& output, const Next& next, QueryStore& store, GpuClock clock, uint32_t device_index)
      : output_(output), next_(next), store_(store), clock_(clock), device_index_(device_index) {}
  // The device must be idle.
  ~Collector();
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  // Records the two buffers, and gives the submission its fence. Null if the device has no memory for them.
  // Unless it is `timed`, they only reset.
  const Wrap* wrap(Submission& submission, std::vector<Submitted> launches, bool timed);

  // After it was submitted, with its fence.
  void follow(Submission submission);
  // After it was refused.
  void take_back(Submission& submission);
  // After it was submitted and its fence was refused: nothing of it can be used again.
  void give_up(Submission submission);

  // Writes the records of those that are done. Returns whether all are.
  bool collect();

 private:
  struct QueueState {
    VkCommandPool pool = VK_NULL_HANDLE;
    std::vector<VkCommandBuffer> spare;
    std::deque<Submission> pending;
  };

  VkCommandBuffer begin_buffer(const QueueFacts& queue);
  VkFence take_fence();
  void recycle(Submission& submission);
  void write_records(const Submission& submission, const Wrap& wrap);

  Output& output_;
  const Next& next_;
  QueryStore& store_;
  GpuClock clock_;
  uint32_t device_index_;
  Mutex<Lock::kVulkanSubmissions> mutex_;
  std::map<VkQueue, QueueState> queues_;
  std::vector<VkFence> fences_;
  std::vector<VkFence> spare_fences_;
  std::deque<Submission> given_up_;
};

}  // namespace ctrace::injection::vulkan
