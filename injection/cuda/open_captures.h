// The stream captures that are under way, and the thread that began each.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "injection/host/locks.h"
#include "recording/values.h"

namespace ctrace::injection {

class OpenCaptures {
 public:
  void open(Address stream, Address context);
  // Also for a stream that is about to be destroyed, capturing or not.
  void close(Address stream);
  void close_all_in(Address context);

  [[nodiscard]] bool any() const { return any_.load(std::memory_order_relaxed); }
  // The streams on which the calling thread has begun a capture that is still open.
  std::vector<Address> own();

 private:
  struct Capture {
    Address stream;
    Address context;
    std::thread::id thread;
  };

  std::atomic<bool> any_ = false;
  Mutex<Lock::kLeaf> mutex_;
  std::vector<Capture> open_;
};

}  // namespace ctrace::injection
