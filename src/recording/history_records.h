// Records that say which part of a long run a file holds, and that summarise the rest.
#pragma once

#include <string_view>
#include <vector>

#include "recording/retention.h"
#include "recording/values.h"

namespace ctrace::record {

// Launches, eager work and ranges are kept only while a window is open. A window is open until the first such
// record.
struct Window {
  static constexpr std::string_view kName = "window";
  static constexpr uint32_t kNumber = 57;
  Nanoseconds time = 0;
  bool open = false;
  uint64_t openings = 0;  // so far; not stored

  [[nodiscard]] Retention retention() const {
    constexpr uint64_t kMostKept = 500;  // there can be a capture range in every step
    return openings <= kMostKept ? Retention::kDefinition : Retention::kEvictable;
  }
  static void fields(auto& self, auto&& visit) {
    visit("time", self.time);
    visit("open", self.open);
  }
};

// The size limit has dropped evictable records, but none that was written after `until`.
struct Evicted {
  static constexpr std::string_view kName = "evicted";
  static constexpr uint32_t kNumber = 58;
  static Retention retention() { return Retention::kDefinition; }
  Nanoseconds until = 0;
  uint64_t bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("until", self.until);
    visit("bytes", self.bytes);
  }
};

struct Bucket {
  uint32_t index = 0;  // histogram.h gives its bounds
  uint64_t count = 0;

  static void fields(auto& self, auto&& visit) {
    visit("index", self.index);
    visit("count", self.count);
  }
};

struct Replay {
  Correlation correlation{};
  Nanoseconds start = 0;
  Nanoseconds duration = 0;

  static void fields(auto& self, auto&& visit) {
    visit("correlation", self.correlation);
    visit("start", self.start);
    visit("duration", self.duration);
  }
};

// An executable's replays from `first` to `last`. Supersedes records with the same `first` and a lower count.
struct Histogram {
  static constexpr std::string_view kName = "tally";
  static constexpr uint32_t kNumber = 59;
  ExecutableId executable{};
  bool by_node = false;
  Correlation first{};
  Correlation last{};
  uint64_t count = 0;
  uint64_t total = 0;             // of their durations
  std::vector<Bucket> buckets{};  // by index
  std::vector<Replay> slowest{};  // the slowest first
  bool is_final = false;          // will not be superseded; not stored

  [[nodiscard]] Retention retention() const { return is_final ? Retention::kFailure : Retention::kEvictable; }
  static void fields(auto& self, auto&& visit) {
    visit("executable", self.executable);
    visit("by node", self.by_node);
    visit("first", self.first);
    visit("last", self.last);
    visit("count", self.count);
    visit("total", self.total);
    visit("buckets", self.buckets);
    visit("slowest", self.slowest);
  }
};

}  // namespace ctrace::record
