#include "analysis/critical_path.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace ctrace::test {
namespace {

Nanoseconds lead_of(uint32_t from, uint32_t to) { return ((from * 7) + to) % 30; }

struct RandomGraph {
  explicit RandomGraph(unsigned seed) {
    std::mt19937 random(seed);
    const auto size = static_cast<uint32_t>(1 + (random() % 12));
    precedence.before.resize(size);
    for (uint32_t slot = 0; slot < size; ++slot) {
      precedence.order.push_back(slot);
      durations.push_back(random() % 4 == 0 ? 0 : static_cast<Nanoseconds>(random() % 40));
      for (uint32_t before = 0; before < slot; ++before) {
        if (random() % 3 == 0)
          precedence.before[slot].push_back({.slot = before, .programmatic = random() % 4 == 0});
      }
    }
  }

  // Of a chain of nodes; nothing if two of them have no edge.
  [[nodiscard]] std::optional<Nanoseconds> length_of(const std::vector<uint32_t>& chain) const {
    Nanoseconds length = durations[chain.back()];
    for (size_t i = 1; i < chain.size(); ++i) {
      const auto edge = std::ranges::find(precedence.before[chain[i]], chain[i - 1], &Precedence::Edge::slot);
      if (edge == precedence.before[chain[i]].end()) return std::nullopt;
      length += edge->programmatic ? std::min(lead_of(chain[i - 1], chain[i]), durations[chain[i - 1]])
                                   : durations[chain[i - 1]];
    }
    return length;
  }

  // By trying every set of nodes.
  [[nodiscard]] std::vector<Nanoseconds> longest_through_each() const {
    std::vector<Nanoseconds> longest(durations.size());
    for (uint32_t set = 1; set < 1U << durations.size(); ++set) {
      std::vector<uint32_t> chain;
      for (uint32_t slot = 0; slot < durations.size(); ++slot) {
        if ((set >> slot & 1U) != 0) chain.push_back(slot);
      }
      const Nanoseconds length = length_of(chain).value_or(0);
      for (const uint32_t slot : chain) longest[slot] = std::max(longest[slot], length);
    }
    return longest;
  }

  Precedence precedence;
  std::vector<Nanoseconds> durations;
};

TEST(CriticalPath, AgreesWithBruteForceOnRandomGraphs) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    const RandomGraph graph(seed);
    const Schedule schedule = schedule_of(graph.precedence, graph.durations, lead_of);
    const std::vector<Nanoseconds> longest = graph.longest_through_each();
    ASSERT_EQ(schedule.length, std::ranges::max(longest));
    ASSERT_EQ(graph.length_of(schedule.path), schedule.length);
    for (size_t slot = 0; slot < longest.size(); ++slot)
      ASSERT_EQ(schedule.slack[slot], schedule.length - longest[slot]) << slot;
  }
}

}  // namespace
}  // namespace ctrace::test
