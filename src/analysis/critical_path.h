// The longest chain through a graph, given its nodes' times.
#pragma once

#include <functional>
#include <vector>

#include "model/layout.h"

namespace ctrace {

// The replay in which every node starts as soon as its edges allow.
struct Schedule {
  Nanoseconds length = 0;
  std::vector<Nanoseconds> start;  // by slot
  std::vector<Nanoseconds> slack;  // by slot: how much later it could start without making the replay longer
  std::vector<uint32_t> path;      // one chain without slack, in order
  size_t width = 0;                // the most nodes that run at once
};

// `lead(from, to)` is the time from the start of `from` until `to` may start, across a programmatic edge.
using Lead = std::function<Nanoseconds(uint32_t from, uint32_t to)>;
Schedule schedule_of(const Precedence& precedence, const std::vector<Nanoseconds>& durations,
                     const Lead& lead);

}  // namespace ctrace
