// The time that the tracer has taken on one thread, so that it is not counted as the program's.
#pragma once

#include <algorithm>
#include <optional>

#include "injection/output/clock.h"

namespace ctrace::injection {

class OwnTime {
 public:
  struct Reading {
    Nanoseconds time;
    Nanoseconds own_time;  // up to then
  };

  explicit OwnTime(const Clock& clock) : clock_(clock) {}

  // Around a callback that counts. Reading the clock costs too much to do so for all.
  void begin() { began_ = clock_.now(); }
  void end() {
    total_ = now().own_time;
    began_.reset();
  }

  // Runs a callback that takes about as long as measuring it would, so only one in so many is measured.
  void run_short(const auto& body) {
    constexpr uint32_t kOneIn = 31;  // a prime, since callbacks come in patterns
    constexpr Nanoseconds kInterrupted = 1000;
    if (++short_ones_ % kOneIn != 0) return body();
    const Nanoseconds began = clock_.now();
    body();
    total_ += kOneIn * std::clamp<Nanoseconds>(clock_.now() - began, 0, kInterrupted);
  }

  [[nodiscard]] Reading now() const {
    const Nanoseconds time = clock_.now();
    return {.time = time, .own_time = total_ + std::max<Nanoseconds>(time - began_.value_or(time), 0)};
  }
  // The beginning of this callback, or the present if it does not count.
  [[nodiscard]] Reading recent() const {
    return began_ ? Reading{.time = *began_, .own_time = total_} : now();
  }

 private:
  const Clock& clock_;
  Nanoseconds total_ = 0;
  uint32_t short_ones_ = 0;
  std::optional<Nanoseconds> began_;
};

}  // namespace ctrace::injection
