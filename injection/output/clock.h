// The recording's clock: the wall clock, or one of the engine's that follows it.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <functional>

#include "recording/values.h"

namespace ctrace::injection {

inline Nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

inline uint64_t wall_time() { return static_cast<uint64_t>(read_clock(CLOCK_REALTIME)); }

// It counts from its epoch, which is the wall clock's time when it was made.
class Clock {
 public:
  [[nodiscard]] int64_t epoch() const { return epoch_; }

  // Call before any other thread reads it. The source need not count from 1970: CUPTI's does not on WSL.
  void follow(std::function<uint64_t()> source) {
    constexpr Nanoseconds kSameClock = 1'000'000'000;
    source_ = std::move(source);
    const Nanoseconds ahead = static_cast<Nanoseconds>(source_()) - read_clock(CLOCK_REALTIME);
    if (std::abs(ahead) > kSameClock) source_epoch_ = epoch_ + ahead;
  }

  // Of a time that the source gave.
  [[nodiscard]] Nanoseconds since_epoch(uint64_t time) const {
    return static_cast<Nanoseconds>(time) - source_epoch_;
  }
  [[nodiscard]] Nanoseconds now() const { return since_epoch(source_()); }

 private:
  int64_t epoch_ = read_clock(CLOCK_REALTIME);
  int64_t source_epoch_ = epoch_;
  std::function<uint64_t()> source_ = wall_time;
};

}  // namespace ctrace::injection
