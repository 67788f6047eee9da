// What executables cost to build, launch and replay, with near-identical ones together. Nothing here refers
// to a graph or a launch, so processes can be added one at a time.
#pragma once

#include "analysis/duration_counts.h"
#include "analysis/graph_diff.h"
#include "analysis/graph_groups.h"

namespace ctrace {

struct ReplayGroup {
  // The executable that took the most GPU time.
  struct Busiest {
    const Process* process;
    GraphId graph;
    ExecutableId executable;
    std::string label;
    std::string shared_label;
    size_t nodes;
    std::string types;  // "30 kernel, 2 memcpy"
    Nanoseconds time;
  } busiest;
  std::string origin;
  Ingredients ingredients;

  bool is_of_one_process = true;
  size_t executables = 0;
  uint64_t launches = 0;  // that succeeded
  Nanoseconds time = 0;
  DurationCounts whole{};
  DurationCounts by_node{};
  DurationCounts launch_calls{};
  DurationCounts launch_to_start{};
  DurationCounts builds{};
  DurationCounts instantiations{};
  std::vector<double> sampling_slowdowns{};
  uint64_t memory = 0;
  Nanoseconds sampling_overhead = 0;

  // As in ReplayTimes.
  [[nodiscard]] const DurationCounts& typical() const { return whole.count() != 0 ? whole : by_node; }
  [[nodiscard]] const std::string& label() const {
    return executables > 1 && !busiest.shared_label.empty() ? busiest.shared_label : busiest.label;
  }
  void add(ReplayGroup other);
};

// Executables form one group, across processes, if they were created at the same source line and have three
// quarters of their nodes in common. Nothing is grouped if there are at most `few`.
class ReplayGroups {
 public:
  explicit ReplayGroups(size_t few = 8) : few_(few) {}

  // When adding a part of a process, `owner` is the process that outlives the part; otherwise null.
  void add(std::span<const Subject> subjects, const Process* owner = nullptr);
  void add(ReplayGroups later);

  // Those that took the most GPU time come first.
  [[nodiscard]] std::vector<ReplayGroup> sorted() const;

 private:
  void insert(ReplayGroup group);
  void place(ReplayGroup group);

  size_t few_;
  size_t executables_ = 0;
  std::vector<ReplayGroup> groups_;
  std::map<std::string, std::vector<size_t>> by_origin_;
  std::map<std::pair<const Process*, ExecutableId>, size_t> by_first_member_;
};

}  // namespace ctrace
