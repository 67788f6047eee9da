// A clone of one of the program's graphs, to which marker kernels are added. The original is only read.
#pragma once

#include <stdexcept>

#include "injection/cuda/ids.h"
#include "injection/wrappers/contexts.h"
#include "injection/wrappers/marker_plan.h"

namespace ctrace::injection {

// The message completes the sentence "the graph has no instrumented copy, because".
struct CannotInstrument : std::runtime_error {
  using std::runtime_error::runtime_error;
};
// Throws CannotInstrument unless the result is a success.
void require(CUresult result, const char* action);

class InstrumentedGraph {
 public:
  // Throws CannotInstrument. Use it, and destroy it, under OwnCalls.
  InstrumentedGraph(const DriverApi& api, const Ids& ids, CUgraph original);

  [[nodiscard]] CUgraph clone() const { return clone_.get(); }
  [[nodiscard]] const GraphShape& shape() const { return shape_; }
  // The position of one of the original's nodes, or GraphShape::kNone.
  [[nodiscard]] uint32_t position_of(CUgraphNode original) const;
  [[nodiscard]] CUgraphNode copy_at(uint32_t position) const { return nodes_[position].copy; }

  // Throws CannotInstrument unless the graph has kernels, and all of them are in this context.
  void require_kernels_in(CUcontext context) const;
  // Its context has ended, so the driver must not be given it again.
  void abandon() { std::ignore = clone_.release(); }

  // `words` is the GPU's address of the markers' words. With a `parent`, this graph is to take the place of
  // the one that is nested in that node of the plan.
  void add_markers(const MarkerPlan& plan, const Context& context, CUdeviceptr words,
                   uint32_t parent = GraphShape::kNone);

 private:
  struct Node {
    CUgraphNode original;
    CUgraphNode copy;
    CUgraph graph;  // that holds the copy
  };

  void read(const Ids& ids, CUgraph original, CUgraph copy, uint32_t parent);
  void read_edges(uint32_t position);

  const DriverApi& api_;
  std::unique_ptr<CUgraph_st, CUresult (*)(CUgraph)> clone_;
  std::vector<Node> nodes_;
  std::unordered_map<CUgraphNode, uint32_t> positions_;  // of originals and copies
  GraphShape shape_;
};

}  // namespace ctrace::injection
