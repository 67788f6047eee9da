#include "recording/histogram.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace ctrace {
namespace {

constexpr uint32_t kStepBits = 5;
constexpr uint32_t kSteps = 1U << kStepBits;
constexpr uint32_t kLastBucket = 56 * kSteps;  // of times beyond 36 years
constexpr size_t kSlowestKept = 8;

uint32_t bucket_of(Nanoseconds duration) {
  const auto value = static_cast<uint64_t>(std::max<Nanoseconds>(duration, 0));
  const auto shift = static_cast<uint32_t>(std::bit_width(value >> (kStepBits + 1)));
  return std::min((shift * kSteps) + static_cast<uint32_t>(value >> shift), kLastBucket);
}

void add_to_bucket(record::Histogram& histogram, record::Bucket more) {
  auto bucket = std::ranges::lower_bound(histogram.buckets, more.index, {}, &record::Bucket::index);
  if (bucket == histogram.buckets.end() || bucket->index != more.index)
    bucket = histogram.buckets.insert(bucket, {.index = more.index});
  bucket->count += more.count;
}

void add_if_slow(record::Histogram& histogram, const record::Replay& replay) {
  if (histogram.slowest.size() >= kSlowestKept && histogram.slowest.back().duration >= replay.duration)
    return;
  histogram.slowest.insert(
      std::ranges::upper_bound(histogram.slowest, replay.duration, std::greater(), &record::Replay::duration),
      replay);
  if (histogram.slowest.size() > kSlowestKept) histogram.slowest.pop_back();
}

}  // namespace

void add_replay(record::Histogram& histogram, const record::Replay& replay) {
  if (histogram.count++ == 0) histogram.first = replay.correlation;
  histogram.last = std::max(histogram.last, replay.correlation);
  histogram.total += static_cast<uint64_t>(replay.duration);
  add_to_bucket(histogram, {.index = bucket_of(replay.duration), .count = 1});
  add_if_slow(histogram, replay);
}

void add_histogram(record::Histogram& histogram, const record::Histogram& other) {
  histogram.last = std::max(histogram.last, other.last);
  histogram.count += other.count;
  histogram.total += other.total;
  for (const record::Bucket& bucket : other.buckets)
    add_to_bucket(histogram, {.index = std::min(bucket.index, kLastBucket), .count = bucket.count});
  for (const record::Replay& replay : other.slowest) add_if_slow(histogram, replay);
}

Nanoseconds bucket_start(uint32_t index) {
  const uint32_t shift = std::max(index / kSteps, 1U) - 1;
  return static_cast<Nanoseconds>(uint64_t{index - (shift * kSteps)} << shift);
}

Nanoseconds percentile_of(const record::Histogram& histogram, unsigned percent) {
  const uint64_t rank = nearest_rank(histogram.count, percent);
  for (uint64_t seen = 0; const record::Bucket& bucket : histogram.buckets) {
    seen += bucket.count;
    if (seen < rank) continue;
    const Nanoseconds middle = (bucket_start(bucket.index) + bucket_start(bucket.index + 1)) / 2;
    return histogram.slowest.empty() ? middle : std::min(middle, histogram.slowest.front().duration);
  }
  return 0;
}

}  // namespace ctrace
