// A stand-in for the GPU behind driver.cpp. One thread runs all streams' work in the order of its arrival,
// and a kernel is a host function that takes a microsecond of the GPU's clock.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the driver's own names for its handles
struct CUfunc_st {
  std::string name;
  size_t parameters;  // of 8 bytes each
  void (*run)(uint64_t* cell, uint64_t value);
};

struct CUgraphNode_st {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
  CUfunction function = nullptr;
  std::array<uint64_t, 2> arguments{};
  std::shared_ptr<CUgraph_st> child{};
  std::vector<std::pair<CUgraphNode, CUgraphEdgeData>> before{};
  CUgraphNode original = nullptr;
  bool is_enabled = true;
};

struct CUgraph_st {
  std::vector<std::unique_ptr<CUgraphNode_st>> nodes;

  CUgraphNode add(CUgraphNode_st node);
  [[nodiscard]] std::unique_ptr<CUgraph_st> clone() const;
  // Also in nested graphs.
  [[nodiscard]] CUgraphNode copy_of(CUgraphNode original) const;
  // As an update does. False if the shapes differ.
  bool take_parameters(const CUgraph_st& newer);
};
// NOLINTEND(readability-identifier-naming)

namespace standin {

// Null for an unknown name. `mix` changes its cell in a way that shows the order and the values of all its
// runs; `spin` takes `value` microseconds more; `fault` and `hang` do so when their cell holds their value.
CUfunction kernel_called(const std::string& name);

void submit(std::function<void()> work);
void run_graph(const CUgraph_st& graph);
// Returns the fault, if there has been one.
CUresult wait_for_gpu();
CUresult fault();
uint64_t gpu_time();

}  // namespace standin
