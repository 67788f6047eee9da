// Which launches get node-level timing, under either engine.
#pragma once

#include <cstdint>

namespace ctrace::injection {

// The number of the next launch of an executable to be sampled, after launch `sampled`.
uint64_t next_sample(uint64_t sampled, uint64_t every);

// Call for every launch. Whether the thread may take a sample that is due; an executable's first it always
// may.
bool grants_sample(bool due, bool is_first);

}  // namespace ctrace::injection
