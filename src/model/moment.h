// When something happened in a traced process.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "recording/call_records.h"

namespace ctrace {

// A position in one of the model's lists that stands for "none".
inline constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();
// A sequence number after all others.
inline constexpr uint64_t kAtTheEnd = std::numeric_limits<uint64_t>::max();
inline constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();
// A time beyond this (36 years) means a damaged file. Within it, start + duration cannot overflow.
inline constexpr Nanoseconds kFurthestTime = Nanoseconds{1} << 60U;

inline int64_t bounded_epoch(int64_t epoch) { return std::clamp<int64_t>(epoch, 0, 4 * kFurthestTime); }

struct Moment : record::Stamp {
  ThreadId thread{};
};

// The time between two moments, less tracer overhead if both are on the same thread. Part of the overhead is
// sampled, so a short time can come out negative. Clamp a sum, not its terms, so that the errors cancel.
inline Nanoseconds signed_time_between(const Moment& from, const Moment& to) {
  const Nanoseconds own = from.thread == to.thread ? to.own_time - from.own_time : 0;
  return to.time - from.time - std::max<Nanoseconds>(own, 0);
}
inline Nanoseconds time_between(const Moment& from, const Moment& to) {
  return std::max<Nanoseconds>(signed_time_between(from, to), 0);
}

// A stream as calls name it. The handle of the per-thread default stream means a different stream in each
// thread.
using Stream = std::pair<Address, ThreadId>;
inline constexpr Address kLegacyStream{1};
inline constexpr Address kPerThreadStream{2};
inline Stream stream_of(Address handle, ThreadId thread) {
  return {handle, handle == kPerThreadStream ? thread : ThreadId{}};
}

}  // namespace ctrace
