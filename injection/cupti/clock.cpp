#include "injection/cupti/clock.h"

#include "injection/output/clock.h"

namespace ctrace::injection {
namespace {

constexpr Nanoseconds kAnotherClock = Nanoseconds{3600} * 1'000'000'000;

bool is_near(uint64_t time, Nanoseconds other) {
  return time - static_cast<uint64_t>(other - kAnotherClock) < 2 * kAnotherClock;
}

}  // namespace

CuptiClock::CuptiClock(const Cupti& cupti) : cupti_(cupti), checked_(read_clock(CLOCK_REALTIME)) {
  uint64_t time = 0;
  if (cupti.get_timestamp(&time) != CUPTI_SUCCESS || is_near(time, read_clock(CLOCK_REALTIME))) return;
  is_wall_clock_ = false;
  checked_ = static_cast<Nanoseconds>(time);
  ahead_ = static_cast<Nanoseconds>(time) - read_clock(CLOCK_MONOTONIC);
}

Nanoseconds CuptiClock::system_time() const {
  return ahead_ + read_clock(is_wall_clock_ ? CLOCK_REALTIME : CLOCK_MONOTONIC);
}

uint64_t CuptiClock::now() {
  if (uint64_t time = 0; !was_replaced() && cupti_.get_timestamp(&time) == CUPTI_SUCCESS) {
    if (is_near(time, checked_.load(std::memory_order_relaxed))) return time;
    // A second reading, in case the wall clock was set between the two.
    const Nanoseconds expected = system_time();
    if (is_near(time, expected) ||
        (cupti_.get_timestamp(&time) == CUPTI_SUCCESS && is_near(time, expected))) {
      checked_ = expected;
      return time;
    }
    was_replaced_ = true;
  }
  return static_cast<uint64_t>(system_time());
}

}  // namespace ctrace::injection
