// Pairs the graphs of two runs by what they hold: their ids differ.
#pragma once

#include <vector>

#include "analysis/graph_diff.h"
#include "analysis/profile.h"

namespace ctrace {

struct GraphPair {
  const Profile* before;  // one of the two is null for a graph without a partner
  const Profile* after;
};

// In the order in which the older run created them, and then those that only the newer one has.
std::vector<GraphPair> pair_graphs(const std::vector<Profile>& before, const std::vector<Profile>& after);

inline GraphView view_of(const Profile& profile) {
  return {.process = *profile.process, .layout = profile.layout};
}

}  // namespace ctrace
