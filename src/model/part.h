// How much of its file a Process holds. A file that is too large to load at once is loaded in parts, which
// docs/architecture.md describes. By default it holds everything.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>

#include "recording/values.h"

namespace ctrace {

struct Part {
  // The outline of the whole run: failures, most graphs without most of their nodes, a sample of the
  // launches, and all that happened from `from` on.
  bool has_outline = true;
  // Some graphs with all their nodes, and their updates, launches and replays from `from` to `until`.
  bool has_nodes = true;
  // All calls, launches, GPU work and ranges from `from` to `until`.
  bool has_timeline = true;

  uint32_t group = 0;  // equal in the parts that divide one set of graphs by time
  Correlation from{};
  Correlation until{UINT64_MAX};

  std::map<ExecutableId, Nanoseconds> next_replays{};  // each one's first graph-level time after `until`

  // Set only in an outline.
  bool lacks_rebuilds = false;  // those before `from` that the size limit could have dropped
  std::unordered_map<ShapeId, uint64_t> eager_left_out{};  // after the last launch; 0 for all but kernels

  [[nodiscard]] bool is_whole() const { return has_outline && has_nodes; }
  [[nodiscard]] bool is_outline() const { return has_outline && !has_nodes; }
  // A graph is in every part that uses it, and counts in the one that covers its creation.
  [[nodiscard]] bool covers(Correlation call) const { return from <= call && call < until; }
};

}  // namespace ctrace
