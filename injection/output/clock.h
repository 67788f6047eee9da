// The recording's clock: the wall clock, or one of the engine's that follows it.
#pragma once

#include <cstdint>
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

// Both members are set before any other thread reads it.
struct Clock {
  int64_t epoch = 0;
  std::function<uint64_t()> absolute = wall_time;

  [[nodiscard]] Nanoseconds since_epoch(uint64_t time) const {
    return static_cast<Nanoseconds>(time) - epoch;
  }
  [[nodiscard]] Nanoseconds now() const { return since_epoch(absolute()); }
};

}  // namespace ctrace::injection
