// Where an instrumented copy has its marker kernels, and how to interpret what they write. A marker kernel
// writes the GPU's time into its own 64-bit word. This file makes no CUDA call.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "recording/gpu_records.h"

namespace ctrace::injection {

// Nodes are ordered as in the model's Layout: a graph's own, and then those of each graph nested in it.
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

class MarkerPlan {
 public:
  static constexpr uint32_t kNone = GraphShape::kNone;
  // Every replay begins with these three markers in a row. The first counts replays instead of writing a
  // time.
  static constexpr uint32_t kReplays = 0;
  static constexpr uint32_t kFirstTime = 1;
  static constexpr uint32_t kBegan = 2;

  struct Markers {
    uint32_t start = kNone;
    uint32_t end = kNone;
  };

  // Every `stride`th node has a marker after it. Node times need a stride of 1.
  MarkerPlan(GraphShape graph, uint64_t stride);

  const GraphShape shape;

  [[nodiscard]] uint32_t markers() const { return count_; }
  [[nodiscard]] const Markers& markers_of(uint32_t node) const { return markers_[node]; }
  [[nodiscard]] uint32_t grouped_nodes() const { return grouped_; }
  // Whether the graph, or one nested in it, has more than one leaf node.
  [[nodiscard]] bool has_several_last_nodes() const { return has_several_last_nodes_; }

  // These take the markers' words, and describe the last replay that has begun.
  [[nodiscard]] static bool has_ended(std::span<const uint64_t> words);
  [[nodiscard]] std::vector<uint32_t> nodes_in_flight(std::span<const uint64_t> words) const;
  // For a replay that has ended, relative to its start. Nodes that overlap share one time, listed under the
  // first of them.
  [[nodiscard]] std::vector<record::NodeTime> node_times(std::span<const uint64_t> words) const;

 private:
  void order_nodes();

  std::vector<std::vector<uint32_t>> after_;
  std::vector<uint32_t> order_;  // topological
  std::vector<Markers> markers_;
  uint32_t count_ = kBegan + 1;
  uint32_t grouped_ = 0;
  bool has_several_last_nodes_ = false;
};

}  // namespace ctrace::injection
