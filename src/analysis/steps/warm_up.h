// Separates a program's warm-up from its steps.
#pragma once

#include <set>

#include "analysis/steps/steps.h"

namespace ctrace {

// How many leading steps of `found.all()` are warm-up. If the user has `named` the steps with --step, only
// building a graph makes a step warm-up.
size_t warm_up_length(const Steps& found, CallSites& sites, bool named);

// Eager loops, anywhere in a run with graphs, that only ever run for a few steps and just before a capture.
std::set<CallSite> loops_before_captures(const Steps& found);

}  // namespace ctrace
