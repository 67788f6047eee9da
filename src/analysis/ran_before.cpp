#include "analysis/ran_before.h"

#include <algorithm>

namespace ctrace {

std::vector<std::vector<Precedence::Edge>> ran_before(const Precedence& precedence,
                                                      const std::vector<bool>& ran) {
  std::vector<std::vector<Precedence::Edge>> result(ran.size());
  for (const uint32_t slot : precedence.order) {
    std::vector<Precedence::Edge>& edges = result[slot];
    for (const Precedence::Edge& edge : precedence.before[slot]) {
      if (ran[edge.slot]) {
        edges.push_back(edge);
        continue;
      }
      for (const Precedence::Edge& earlier : result[edge.slot])
        edges.push_back({.slot = earlier.slot, .programmatic = earlier.programmatic || edge.programmatic});
    }
    // If two paths lead from the same slot, the full dependency wins over the programmatic one.
    std::ranges::sort(edges, {},
                      [](const Precedence::Edge& edge) { return std::pair(edge.slot, edge.programmatic); });
    edges.erase(std::ranges::unique(edges, {}, &Precedence::Edge::slot).begin(), edges.end());
    if (!ran[slot] && edges.size() > kWidestPassage) edges.resize(kWidestPassage);
  }
  return result;
}

}  // namespace ctrace
