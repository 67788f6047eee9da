// Child graphs, conditional bodies, and graphs launched from the device.
#include <atomic>
#include <thread>

#include "scene.cuh"

__global__ void count_down(int* left, cudaGraphConditionalHandle handle) {
  cudaGraphSetConditional(handle, --*left > 0);
}

__global__ void choose(cudaGraphConditionalHandle handle, const int* choice) {
  cudaGraphSetConditional(handle, *choice);
}

__global__ void launch_from_device(cudaGraphExec_t executable, bool tail) {
  cudaGraphLaunch(executable, tail ? cudaStreamGraphTailLaunch : cudaStreamGraphFireAndForget);
}

static cudaGraphNode_t add_child(cudaGraph_t graph, const Nodes& after, cudaGraph_t child) {
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphAddChildGraphNode(&node, graph, after.data(), after.size(), child));
  return node;
}

template <class Body>
static void capture_into(cudaGraph_t graph, const Nodes& after, cudaStream_t stream, Body body) {
  OK(cudaStreamBeginCaptureToGraph(stream, graph, after.data(), nullptr, after.size(),
                                   cudaStreamCaptureModeGlobal));
  body();
  OK(cudaStreamEndCapture(stream, &graph));
}

static cudaGraphNode_t last_node(cudaGraph_t graph) {
  Nodes nodes(64);
  size_t count = nodes.size();
  OK(cudaGraphGetNodes(graph, nodes.data(), &count));
  return nodes[count - 1];
}

// The two copies of `inner` hold the same kernels, so only their place tells them apart.
SCENE(child_graphs) {
  cudaGraph_t inner = new_graph();
  add_spin(inner, {add_spin(inner, {}, 10, 5)}, 11, 5);
  cudaGraph_t middle = new_graph();
  add_child(middle, {add_spin(middle, {}, 20, 5)}, inner);
  cudaGraph_t outer = new_graph();
  cudaGraphNode_t second = add_child(outer, {add_child(outer, {}, middle)}, inner);
  add_spin(outer, {add_child(outer, {second}, new_graph())}, 30, 5);
  cudaGraphExec_t executable = instantiate(outer);
  cudaStream_t stream = new_stream();
  launch_and_wait(executable, stream);

  cudaGraph_t replacement = new_graph();
  add_spin(replacement, {add_spin(replacement, {}, 12, 5)}, 13, 5);
  OK(cudaGraphExecChildGraphNodeSetParams(executable, second, replacement));
  launch_and_wait(executable, stream);
}

// choose -> while { spin 40, memset, count down } -> choose -> switch { 50 | 51 | 52 } -> if { 60 } else { 61
// } -> 70
SCENE(conditionals) {
  int* values = device_ints();
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  cudaGraphConditionalHandle handles[3];
  for (auto& handle : handles) OK(cudaGraphConditionalHandleCreate(&handle, graph));
  cudaGraph_t* bodies = nullptr;

  capture_into(graph, {}, stream, [&] { choose<<<1, 1, 0, stream>>>(handles[0], values); });
  cudaGraphNode_t loop =
      add_conditional(graph, {last_node(graph)}, handles[0], CU_GRAPH_COND_TYPE_WHILE, 1, &bodies);
  capture_into(bodies[0], {}, stream, [&] {
    spin<<<40, 1, 0, stream>>>(2);
    OK(cudaMemsetAsync(values + 16, 0, 64, stream));
    count_down<<<1, 1, 0, stream>>>(values, handles[0]);
  });
  capture_into(graph, {loop}, stream, [&] {
    choose<<<1, 1, 0, stream>>>(handles[1], values + 1);
    choose<<<1, 1, 0, stream>>>(handles[2], values + 2);
  });
  cudaGraphNode_t cases =
      add_conditional(graph, {last_node(graph)}, handles[1], CU_GRAPH_COND_TYPE_SWITCH, 3, &bodies);
  for (unsigned i = 0; i < 3; ++i) add_spin(bodies[i], {}, 50 + i, 2);
  cudaGraphNode_t either = add_conditional(graph, {cases}, handles[2], CU_GRAPH_COND_TYPE_IF, 2, &bodies);
  for (unsigned i = 0; i < 2; ++i) add_spin(bodies[i], {}, 60 + i, 2);
  add_spin(graph, {either}, 70, 2);

  // Queued with no wait between them, so that the times of the calls do not tell the launches apart.
  cudaGraphExec_t executable = instantiate(graph);
  spin<<<1, 1, 0, stream>>>(20000);
  const int inputs[][3] = {{3, 0, 1}, {0, 2, 0}, {5, 7, 1}};
  for (const auto& input : inputs) {
    for (int i = 0; i < 3; ++i) store<<<1, 1, 0, stream>>>(values + i, input[i]);
    OK(cudaGraphLaunch(executable, stream));
  }
  OK(cudaStreamSynchronize(stream));
}

SCENE(updated_body) {
  int* cell = device_ints();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = nullptr;
  for (const int value : {1, 2}) {
    cudaGraph_t graph = new_graph();
    cudaGraphConditionalHandle handle = 0;
    OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    cudaGraph_t* bodies = nullptr;
    add_conditional(graph, {}, handle, CU_GRAPH_COND_TYPE_IF, 1, &bodies);
    capture_into(bodies[0], {}, stream, [&] { touch<<<10 * value, 1, 0, stream>>>(cell); });
    cudaGraphExecUpdateResultInfo info{};
    if (executable != nullptr) OK(cudaGraphExecUpdate(executable, graph, &info));
    if (executable == nullptr) executable = instantiate(graph);
    OK(cudaMemsetAsync(cell, 0, sizeof(int), stream));
    launch_and_wait(executable, stream);
  }
  int blocks = 0;
  OK(cudaMemcpy(&blocks, cell, sizeof blocks, cudaMemcpyDeviceToHost));
  fact("blocks", blocks);
}

static cudaGraph_t loop_of(int iterations, cudaStream_t stream) {
  int* left = device_ints();
  cudaGraph_t graph = new_graph();
  cudaGraphConditionalHandle handle = 0;
  OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraph_t* bodies = nullptr;
  capture_into(graph, {}, stream, [&] { store<<<1, 1, 0, stream>>>(left, iterations); });
  add_conditional(graph, {last_node(graph)}, handle, CU_GRAPH_COND_TYPE_WHILE, 1, &bodies);
  capture_into(bodies[0], {}, stream, [&] { count_down<<<1, 1, 0, stream>>>(left, handle); });
  return graph;
}

SCENE(short_and_long_loops) {
  for (const int iterations : {10, 50000}) {
    cudaStream_t stream = new_stream();
    launch_and_wait(instantiate(loop_of(iterations, stream)), stream, 4);
  }
}

static cudaGraph_t three_conditionals() {
  cudaGraph_t graph = new_graph();
  for (int conditional = 0; conditional < 3; ++conditional) {
    cudaGraphConditionalHandle handle = 0;
    OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    cudaGraph_t* bodies = nullptr;
    add_conditional(graph, {}, handle, CU_GRAPH_COND_TYPE_IF, 1, &bodies);
    for (int node = 0; node < 4; ++node) add_spin(bodies[0], {}, 1);
  }
  return graph;
}

// One thread replays a loop, while another takes executables with conditionals through their whole life.
// They share a stream: on two, driver 580 faults, traced or not.
SCENE(conditionals_on_two_threads) {
  constexpr int kRounds = 1000;
  cudaStream_t stream = new_stream();
  cudaGraphExec_t loop = instantiate(loop_of(20, stream));
  std::atomic<bool> done = false;
  std::thread other([&] {
    OK(cudaSetDevice(0));
    for (int round = 0; round < kRounds; ++round) {
      cudaGraph_t graphs[] = {three_conditionals(), three_conditionals()};
      cudaGraphExec_t executable = instantiate(graphs[0]);
      if (round % 2 == 0) OK(cudaGraphUpload(executable, stream));
      launch_and_wait(executable, stream);
      cudaGraphExecUpdateResultInfo info{};
      OK(cudaGraphExecUpdate(executable, graphs[1], &info));
      launch_and_wait(executable, stream);
      OK(cudaGraphExecDestroy(executable));
      for (cudaGraph_t graph : graphs) OK(cudaGraphDestroy(graph));
    }
    done = true;
  });
  int launches = 2 * kRounds;
  for (; !done; ++launches) launch_and_wait(loop, stream);
  other.join();
  fact("launches", launches);
}

SCENE(device_launches) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  add_spin(graph, {}, 1, 30);
  cudaGraphExec_t inner = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
  OK(cudaGraphUpload(inner, stream));
  for (const bool tail : {false, true}) {
    launch_and_wait(
        instantiate(capture(stream, [&] { launch_from_device<<<1, 1, 0, stream>>>(inner, tail); })), stream,
        3);
  }
}
