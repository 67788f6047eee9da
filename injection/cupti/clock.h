// CUPTI's clock, for as long as it is the one that we started with.
//
// A profiler in the program can use CUPTI without subscribing, as torch.profiler does in newer versions. It
// then gets all GPU records, and replaces the clock with the processor's counter. That is how we learn of it.
#pragma once

#include <atomic>
#include <ctime>

#include "injection/cupti/functions.h"
#include "recording/values.h"

namespace ctrace::injection {

class CuptiClock {
 public:
  explicit CuptiClock(const Cupti& cupti);

  uint64_t now();
  [[nodiscard]] bool was_replaced() const { return was_replaced_.load(std::memory_order_relaxed); }

 private:
  [[nodiscard]] Nanoseconds system_time() const;

  const Cupti& cupti_;
  std::atomic<Nanoseconds> checked_;  // a recent time that was known to be right
  bool is_wall_clock_ = true;
  Nanoseconds ahead_ = 0;  // of the system's clock that it follows
  std::atomic<bool> was_replaced_ = false;
};

}  // namespace ctrace::injection
