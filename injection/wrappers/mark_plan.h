// Where a graph's twin has its marks, and what they say. A mark is a kernel that writes the GPU's time into a
// word of its own. This file makes no CUDA call.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "recording/gpu_records.h"

namespace ctrace::injection {

// Nodes stand as in the model's Layout: a graph's own, and then those of each graph nested in it.
struct GraphShape {
  struct Edge {
    uint32_t from = 0;
    bool overlaps = false;  // it is programmatic, so nothing may come between its ends
    bool operator==(const Edge&) const = default;
  };
  struct Node {
    uint32_t parent = kNone;
    bool is_work = false;  // a kernel, copy or memset
    bool is_parent = false;
    std::vector<Edge> before{};
    bool operator==(const Node&) const = default;
  };
  static constexpr uint32_t kNone = UINT32_MAX;

  std::vector<Node> nodes;
  bool operator==(const GraphShape&) const = default;
};

class MarkPlan {
 public:
  static constexpr uint32_t kNone = GraphShape::kNone;
  // Every replay begins with these three, in a row. The first counts replays instead.
  static constexpr uint32_t kReplays = 0;
  static constexpr uint32_t kFirstTime = 1;
  static constexpr uint32_t kBegan = 2;

  struct Marks {
    uint32_t start = kNone;
    uint32_t end = kNone;
  };

  // Every `stride`th node has a mark after it. Times need 1.
  MarkPlan(GraphShape graph, uint64_t stride);

  const GraphShape shape;

  [[nodiscard]] uint32_t marks() const { return count_; }
  [[nodiscard]] const Marks& marks_of(uint32_t node) const { return marks_[node]; }
  [[nodiscard]] uint32_t grouped_nodes() const { return grouped_; }
  // Whether the graph, or one nested in it, has more than one.
  [[nodiscard]] bool has_several_last_nodes() const { return has_several_last_nodes_; }

  // These take the marks' words, and speak of the last replay that has begun.
  [[nodiscard]] static bool has_ended(std::span<const uint64_t> words);
  [[nodiscard]] std::vector<uint32_t> nodes_in_flight(std::span<const uint64_t> words) const;
  // Of one that has ended, from its beginning. Nodes that overlap have one time, under the first of them.
  [[nodiscard]] std::vector<record::NodeTime> node_times(std::span<const uint64_t> words) const;

 private:
  void order_nodes();

  std::vector<std::vector<uint32_t>> after_;
  std::vector<uint32_t> order_;  // topological
  std::vector<Marks> marks_;
  uint32_t count_ = kBegan + 1;
  uint32_t grouped_ = 0;
  bool has_several_last_nodes_ = false;
};

}  // namespace ctrace::injection
