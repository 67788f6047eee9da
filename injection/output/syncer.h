// The thread that writes the recording file, so that a file system that stalls holds up nobody else.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <optional>

#include "injection/host/locks.h"

namespace ctrace::injection {

class Syncer {
 public:
  using Duration = std::chrono::steady_clock::duration;

  // `sync(is_last)` is called ten times a second, and must not throw.
  explicit Syncer(std::function<void(bool is_last)> sync);
  ~Syncer();
  Syncer(const Syncer&) = delete;
  Syncer& operator=(const Syncer&) = delete;

  // Both wait for a sync that begins after the call. They give up, and return false, once a sync has taken
  // longer than `patience`.
  bool sync_now(Duration patience);
  bool end(Duration patience);

 private:
  using Time = std::chrono::steady_clock::time_point;
  using Held = std::unique_lock<Mutex<Lock::kLeaf>>;

  void run();
  bool await(Held& held, uint64_t sync, Duration patience);

  std::function<void(bool)> sync_;
  Mutex<Lock::kLeaf> mutex_;
  std::condition_variable_any changed_;
  uint64_t wanted_ = 0;
  uint64_t begun_ = 0;
  uint64_t done_ = 0;  // UINT64_MAX after the last
  Time began_at_;
};

}  // namespace ctrace::injection
