// Graphs whose nodes find out for themselves in which order they ran.
#include "scene.cuh"

// Counts in cells[1] each time that its predecessor had not ended.
__global__ void take_turn(volatile int* cells, int turn, int turns) {
  if (cells[0] != turn) cells[1] = cells[1] + 1;
  for (const long long start = clock64(); clock64() - start < 1000;) {
  }
  cells[0] = (turn + 1) % turns;
}

static int read_cell(const int* cell) {
  int value = 0;
  OK(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

SCENE(chain_of_turns) {
  constexpr int kTurns = 20;
  int* cells = device_ints();
  cudaStream_t stream = new_stream();
  OK(cudaMemsetAsync(cells, 0, 8, stream));
  for (int round = 0; round < 2000; ++round) {
    cudaGraph_t graph = capture(stream, [&] {
      for (int turn = 0; turn < kTurns; ++turn) take_turn<<<1, 1, 0, stream>>>(cells, turn, kTurns);
    });
    cudaGraphExec_t executable = instantiate(graph);
    launch_and_wait(executable, stream, 3);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
  }
  fact("out_of_turn", read_cell(cells + 1));
}

// A long kernel and a store of 1, then two memset nodes, of which one leads to a store of 0. A 1 left shows
// that the last was early.
SCENE(disabled_memset) {
  int* cell = device_ints();
  cudaGraph_t graph = new_graph();
  const auto add_store = [&](cudaGraphNode_t after, int value) {
    void* arguments[] = {&cell, &value};
    const cudaKernelNodeParams params{reinterpret_cast<void*>(store), dim3(1), dim3(1), 0, arguments};
    cudaGraphNode_t node = nullptr;
    OK(cudaGraphAddKernelNode(&node, graph, &after, 1, &params));
    return node;
  };
  cudaGraphNode_t first = add_store(add_spin(graph, {}, 1, 300), 1);
  cudaGraphNode_t fills[2] = {};
  const cudaMemsetParams params{cell + 64, 0, 0, 1, 64, 1};
  for (cudaGraphNode_t& fill : fills) OK(cudaGraphAddMemsetNode(&fill, graph, &first, 1, &params));
  add_store(fills[1], 0);
  cudaGraphExec_t executable = instantiate(graph);
  cudaStream_t stream = new_stream();
  launch_and_wait(executable, stream);
  fact("early_when_enabled", read_cell(cell));
  OK(cudaGraphNodeSetEnabled(executable, fills[1], 0));
  launch_and_wait(executable, stream);
  fact("early_when_disabled", read_cell(cell));
}
