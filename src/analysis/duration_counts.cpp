#include "analysis/duration_counts.h"

#include <algorithm>
#include <bit>

#include "recording/histogram.h"

namespace ctrace {

void DurationCounts::merge_equal() const {
  std::ranges::sort(counts_);
  size_t kept = 0;
  for (const auto& [duration, count] : counts_) {
    if (kept != 0 && counts_[kept - 1].first == duration) {
      counts_[kept - 1].second += count;
    } else {
      counts_[kept++] = {duration, count};
    }
  }
  counts_.resize(kept);
}

void DurationCounts::shrink_if_large() {
  constexpr size_t kFew = 64;
  constexpr size_t kMostExact = 65'536;
  constexpr int kBitsKept = 13;
  if (counts_.size() < kFew + (2 * size_when_merged_)) return;
  merge_equal();
  if (counts_.size() > kMostExact) {
    for (auto& [duration, count] : counts_) {
      const int bits =
          static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max<Nanoseconds>(duration, 0))));
      duration -= duration % (Nanoseconds{1} << std::max(bits - kBitsKept, 0));
    }
    merge_equal();
  }
  size_when_merged_ = counts_.size();
}

void DurationCounts::add(Nanoseconds duration) {
  counts_.emplace_back(duration, 1);
  ++count_;
  total_ += duration;
  max_ = std::max(max_, duration);
  shrink_if_large();
}

void DurationCounts::add(const DurationCounts& other) {
  counts_.insert(counts_.end(), other.counts_.begin(), other.counts_.end());
  count_ += other.count_;
  total_ += other.total_;
  max_ = std::max(max_, other.max_);
  shrink_if_large();
}

Nanoseconds DurationCounts::percentile(size_t percent) const {
  merge_equal();
  uint64_t passed = 0;
  for (const auto& [duration, count] : counts_) {
    passed += count;
    if (passed >= nearest_rank(count_, percent)) return duration;
  }
  return 0;
}

}  // namespace ctrace
