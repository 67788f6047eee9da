// What the scenes share. `scenes NAME` plays one; it prints what it knows as lines of "NAME VALUE".
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

bool add_scene(const char* name, void (*play)());

#define SCENE(name)                                                \
  static void scene_##name();                                      \
  static const bool added_##name = add_scene(#name, scene_##name); \
  static void scene_##name()

#define OK(call) require_success(static_cast<int>(call), #call, __FILE__, __LINE__)

inline void require_success(int result, const char* call, const char* file, int line) {
  if (result == 0) return;
  std::printf("%s:%d: %s returned %d\n", file, line, call, result);
  std::exit(1);
}

template <class T>
void fact(const char* name, T value) {
  std::printf("%s %llu\n", name,
              (unsigned long long)value);  // NOLINT(modernize-avoid-c-style-cast): numbers and pointers alike
}

// Prints a result that may be a failure, and clears it.
template <class Result>
void outcome(const char* name, Result result) {
  fact(name, result);
  cudaGetLastError();
}

__global__ void touch(int* cell);
__global__ void spin(unsigned microseconds);
__device__ void wait_for(unsigned microseconds);
__global__ void store(int* cell, int value);

using Nodes = std::vector<cudaGraphNode_t>;

cudaStream_t new_stream();
cudaEvent_t new_event();
cudaGraph_t new_graph();
int* device_ints(size_t count = 1024);
cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0);
void launch_and_wait(cudaGraphExec_t executable, cudaStream_t stream, int times = 1);

// A `spin` kernel. Its grid size tells it from the others.
cudaKernelNodeParams spin_params(unsigned grid, unsigned microseconds = 0);
cudaGraphNode_t add_spin(cudaGraph_t graph, const Nodes& after, unsigned grid, unsigned microseconds = 0);
cudaGraphNode_t add_allocation(cudaGraph_t graph, const Nodes& after, size_t bytes, void** address);

// The driver's versioned functions are the same in all headers that we build with.
inline cudaGraphNode_t add_node(cudaGraph_t graph, const Nodes& after, CUgraphNodeParams& params) {
  cudaGraphNode_t node = nullptr;
  OK(cuGraphAddNode_v2(&node, graph, after.data(), nullptr, after.size(), &params));
  return node;
}
inline cudaGraphNode_t add_conditional(cudaGraph_t graph, const Nodes& after,
                                       cudaGraphConditionalHandle handle, CUgraphConditionalNodeType type,
                                       unsigned size, cudaGraph_t** bodies) {
  CUgraphNodeParams params{CU_GRAPH_NODE_TYPE_CONDITIONAL};
  params.conditional = {handle, type, size};
  OK(cuCtxGetCurrent(&params.conditional.ctx));
  cudaGraphNode_t node = add_node(graph, after, params);
  *bodies = params.conditional.phGraph_out;
  return node;
}
inline void add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
  OK(cuGraphAddDependencies_v2(graph, &from, &to, nullptr, 1));
}

template <class Body>
cudaGraph_t capture(cudaStream_t stream, Body body,
                    cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, mode));
  body();
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}
