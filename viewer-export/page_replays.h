// The replays of one executable, as the page plots them.
#pragma once

#include <set>

#include "analysis/profile.h"
#include "analysis/steps/steps.h"
#include "recording/describe.h"

namespace ctrace {

// "points" holds [number, start, duration, sampled, step, step's time] in order, with starts from `base`. Of
// a long run it has the fastest and the slowest of each "bucket" replays, the slowest of all, and those with
// a `wanted` number.
Json page_replays(const Profile& profile, const Steps& steps, Nanoseconds base,
                  const std::set<uint64_t>& wanted);

}  // namespace ctrace
