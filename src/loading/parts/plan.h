// How a large file is divided: its run into short periods, and its graphs into groups that fit in memory.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "loading/parts/topics.h"
#include "loading/survey.h"
#include "recording/progress.h"

namespace ctrace {

struct Plan {
  enum class InOutline : uint8_t { kAbsent, kAbridged, kWhole };

  // Graphs that hold or copy each other, and their executables. A part has all of a family, or nothing.
  struct Family {
    Correlation first{UINT64_MAX};  // from its first record
    Correlation last{};             // to its last use
    Correlation first_update{};     // the first update from this graph
    uint32_t group = 0;
    InOutline in_outline = InOutline::kAbridged;
    bool is_repeated = false;  // later captures take their nodes from it, so it is never abridged
  };
  struct OfGraph {
    uint32_t family = 0;
    uint32_t nodes = 0;
  };
  struct OfExecutable {
    uint32_t family = 0;
    Correlation first_launch{UINT64_MAX};
    Correlation last_launch{};
  };
  struct Start {
    Correlation correlation{};
    Nanoseconds time = -kNever;
  };

  std::vector<Start> periods{1};
  std::vector<Family> families;
  std::unordered_map<GraphId, OfGraph> graphs;
  std::unordered_map<ExecutableId, OfExecutable> executables;
  std::map<Stream, std::vector<std::pair<Correlation, GraphId>>> captures;  // by their beginning, in order
  uint32_t groups = 1;

  uint32_t tail = 0;  // the outline has all of the periods from this one on
  std::vector<std::pair<Correlation, Correlation>> troubled;  // and of these captures, in order
  uint32_t nodes_when_abridged = 1;
  uint64_t launch_stride = 1;  // before the tail, it has every Nth launch of an executable
  bool lacks_rebuilds = false;
  bool has_few_allocations = false;  // so that all parts can have them all

  Correlation first_call{UINT64_MAX};
  Correlation last_call{};
  Correlation last_launch{};

  [[nodiscard]] uint32_t period_of(Correlation correlation) const;
  [[nodiscard]] uint32_t period_of(const Topic& topic) const;
  // Null if the file had none when it was planned.
  [[nodiscard]] const Family* family_of(GraphId graph) const;
  [[nodiscard]] const Family* family_of(ExecutableId executable) const;
  // By a call that ends a capture. In the file, its record can precede that of the capture's start.
  [[nodiscard]] GraphId graph_ended_by(Stream stream, Correlation call) const;
  [[nodiscard]] bool is_in_troubled_capture(Correlation correlation) const;
};

// For parts that take half of `memory`, and an outline that takes the rest. Nothing if the file has what ties
// all its launches together: graph memory, or work that the GPU launched itself.
std::optional<Plan> plan_parts(const Survey& survey, uint64_t memory, const Progress& progress);

}  // namespace ctrace
