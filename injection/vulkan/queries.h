// Timestamp queries, and host-visible memory for their results, lent out in blocks.
#pragma once

#include <memory>
#include <vector>

#include "injection/host/locks.h"
#include "injection/vulkan/dispatch.h"

namespace ctrace::injection::vulkan {

// As vkCmdCopyQueryPoolResults writes it.
struct QueryResult {
  uint64_t ticks;
  uint64_t available;
};

struct QueryBlock {
  static constexpr uint32_t kSize = 64;
  VkQueryPool pool;
  VkBuffer buffer;
  uint32_t first;        // its position in both
  QueryResult* results;  // its own first
};

// It goes back when the last pointer to it does.
using LentBlock = std::shared_ptr<const QueryBlock>;

class QueryStore {
 public:
  QueryStore(const Next& next, const VkPhysicalDeviceMemoryProperties& memory)
      : next_(next), memory_(memory) {}
  // No block may be out.
  ~QueryStore();
  QueryStore(const QueryStore&) = delete;
  QueryStore& operator=(const QueryStore&) = delete;

  // Null if the device has no memory left, or a million queries are out. Timestamps get half of those at
  // most, so that their results have room.
  enum class Use : uint8_t { kTimestamps, kResults };
  LentBlock lend(Use use);

 private:
  struct Slab {
    VkQueryPool pool = VK_NULL_HANDLE;
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
  };

  bool fill(Slab& slab);
  void destroy(const Slab& slab) const;

  const Next& next_;
  VkPhysicalDeviceMemoryProperties memory_;
  Mutex<Lock::kLeaf> mutex_;
  std::vector<Slab> slabs_;
  std::vector<QueryBlock> free_;
};

}  // namespace ctrace::injection::vulkan
