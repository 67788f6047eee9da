// Two runs, or two graphs, side by side: what changed in structure and in time.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/comparison/layer_times.h"
#include "analysis/comparison/pace.h"
#include "analysis/graph_diff.h"

namespace ctrace {

// One recording.
struct RecordedRun {
  std::vector<Profile> profiles;
  std::span<const Process> processes{};  // whose steps are compared
};
// Indexed by Side. Each side has at least one run, and its first gives the graphs' structure.
using Runs = std::array<std::vector<RecordedRun>, 2>;

struct ComparisonChoice {
  double threshold = 0.05;  // the share by which a time must change, and beyond its noise too
  std::string step{};       // as for Steps
};

struct GraphComparison {
  struct NodeChange {
    uint32_t before;
    uint32_t after;
  };

  const Profile* before;  // one of the two is null for a graph without a partner
  const Profile* after;
  std::array<std::vector<const Profile*>, 2> in_each_run{};
  GraphDiff diff{};
  PaceVerdict replay{};
  LayerChanges layers{};
  std::vector<NodeChange> node_times{};  // that changed beyond noise, the largest change first

  [[nodiscard]] bool changes_structure() const {
    return before == nullptr || after == nullptr || diff.changes_structure();
  }
};

struct StepComparison {
  const Process* process;  // the newer
  PaceVerdict step{};
  bool is_estimate = false;  // the runs do different work, so the cost of tracing is taken off their times
  std::array<size_t, 2> counts{};  // in each side's first recording
  std::array<size_t, 2> graph_steps{};
  LayerChanges layers{};  // of the eager work
};

struct Comparison {
  std::vector<GraphComparison> graphs;
  std::vector<StepComparison> steps{};
  std::vector<std::string> cannot_tell{};  // why times could not be judged
  bool is_mismatch = false;                // the reason is another GPU, or another way of tracing
  double threshold = 0;

  [[nodiscard]] bool changes_structure() const;
  [[nodiscard]] bool is_slower() const;
};

// The result points into `runs`.
Comparison compare(const Runs& runs, const ComparisonChoice& choice);

// The step part of compare(): one result for each process that has steps on both sides.
std::vector<StepComparison> compare_steps(const Runs& runs, std::span<const GraphComparison> graphs,
                                          const ComparisonChoice& choice);

}  // namespace ctrace
