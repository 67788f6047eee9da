// Counts replay times in a histogram of bounded size, with 32 buckets to each power of two.
#pragma once

#include "recording/history_records.h"

namespace ctrace {

void add_replay(record::Histogram& histogram, const record::Replay& replay);
void add_histogram(record::Histogram& histogram, const record::Histogram& other);

// A bucket's lower bound, which is also the upper bound of the previous bucket.
Nanoseconds bucket_start(uint32_t index);

// By nearest rank, and within 1.6%: the middle of a bucket. 0 for an empty histogram.
Nanoseconds percentile_of(const record::Histogram& histogram, unsigned percent);

// The position of a percentile among `count` sorted values, from 1.
inline uint64_t nearest_rank(uint64_t count, uint64_t percent) { return ((count * percent) + 99) / 100; }

}  // namespace ctrace
