// Numbers things by a 64-bit hash of their content, which is all that is kept of them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <unordered_map>

#include "injection/host/locks.h"

namespace ctrace::injection {

// The finaliser of SplitMix64.
constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) + 0x9e3779b97f4a7c15;
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31U);
}

class Interner {
 public:
  // Numbers start at 1. `define(number)` is called for a new one, without the lock.
  template <class Define>
  uint32_t number_of(uint64_t hash, Define&& define) {
    Recent& recent = recent_[hash % recent_.size()];
    if (const uint64_t known = recent.load(std::memory_order_relaxed);
        known != 0 && known >> kNumberBits == hash >> kNumberBits)
      return static_cast<uint32_t>(known & kMostRecent);
    std::unique_lock lock(mutex_);
    const auto [entry, added] = numbers_.try_emplace(hash, static_cast<uint32_t>(numbers_.size() + 1));
    const uint32_t number = entry->second;
    lock.unlock();
    if (added) define(number);
    if (number <= kMostRecent) recent.store((hash & ~kMostRecent) | number, std::memory_order_relaxed);
    return number;
  }

  bool has_room_for(uint64_t hash, size_t most) {
    const std::scoped_lock lock(mutex_);
    return numbers_.size() < most || numbers_.contains(hash);
  }

 private:
  // Spares the lock: the high bits of a hash, and its number. The low bits choose the place.
  using Recent = std::atomic<uint64_t>;
  static constexpr unsigned kNumberBits = 16;
  static constexpr uint64_t kMostRecent = (1U << kNumberBits) - 1;

  std::array<Recent, 1024> recent_{};
  Mutex<Lock::kLeaf> mutex_;
  std::unordered_map<uint64_t, uint32_t> numbers_;
};

}  // namespace ctrace::injection
