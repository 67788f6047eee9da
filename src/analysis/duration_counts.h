// A histogram of durations, whose memory is bounded however many are added.
#pragma once

#include <vector>

#include "recording/values.h"

namespace ctrace {

class DurationCounts {
 public:
  void add(Nanoseconds duration);
  void add(const DurationCounts& other);

  [[nodiscard]] uint64_t count() const { return count_; }
  [[nodiscard]] Nanoseconds total() const { return total_; }
  [[nodiscard]] Nanoseconds max() const { return max_; }
  // By nearest rank, and 0 if there are none. Exact up to 65,536 different durations, and then within 0.03%.
  [[nodiscard]] Nanoseconds percentile(size_t percent) const;

 private:
  void merge_equal() const;
  void shrink_if_large();

  mutable std::vector<std::pair<Nanoseconds, uint64_t>> counts_;
  size_t size_when_merged_ = 0;
  uint64_t count_ = 0;
  Nanoseconds total_ = 0;
  Nanoseconds max_ = 0;
};

}  // namespace ctrace
