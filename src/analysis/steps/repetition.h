// Finds the iterations of a loop in GPU work that the host submitted without synchronising.
#pragma once

#include <span>
#include <vector>

#include "analysis/steps/request_keys.h"

namespace ctrace {

// The positions at which iterations begin, and last the one at which the final iteration ends. Empty if the
// work is not that of a loop.
//
// A loop over layers looks much like a loop over steps. So where the program's waits already mark steps,
// `waits_recur`, only a graph or a model of several modules that runs again begins another.
std::vector<size_t> find_iterations(std::span<const GpuRequest> requests, RequestKeyReader& reader,
                                    bool waits_recur);

}  // namespace ctrace
