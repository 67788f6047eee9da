// A period of time.
#pragma once

#include <algorithm>

#include "model/moment.h"

namespace ctrace {

struct Period {
  Nanoseconds start = 0;
  Nanoseconds end = 0;

  [[nodiscard]] Nanoseconds length() const { return end - start; }
  [[nodiscard]] bool touches(Nanoseconds from, Nanoseconds duration) const {
    return from <= end && from + duration >= start;
  }
  void extend(const Period& other) {
    *this = {.start = std::min(start, other.start), .end = std::max(end, other.end)};
  }
};

// Extending it gives the other period.
inline constexpr Period kNoPeriod{.start = kNever, .end = -kNever};

}  // namespace ctrace
