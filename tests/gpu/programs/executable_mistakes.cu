// Ways to fail or waste an instantiation, an update or a launch.
#include <csignal>
#include <thread>

#include "mistake.cuh"

static void on_host(void*) {}

static void try_to_run(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t executable = nullptr;
  cudaStream_t stream = new_stream();
  CULPRIT(cudaGraphInstantiate(&executable, graph, flags));
  cudaGraphLaunch(executable, stream);
  OK(cudaStreamSynchronize(stream));
}

static cudaGraphNode_t add_host(cudaGraph_t graph) {
  const cudaHostNodeParams host{on_host, nullptr};
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphAddHostNode(&node, graph, nullptr, 0, &host));
  return node;
}

static cudaGraphConditionalHandle new_handle(cudaGraph_t graph) {
  cudaGraphConditionalHandle handle = 0;
  OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  return handle;
}

static cudaGraph_t add_if(cudaGraph_t graph) {
  cudaGraph_t* bodies = nullptr;
  add_conditional(graph, {}, new_handle(graph), CU_GRAPH_COND_TYPE_IF, 1, &bodies);
  add_spin(bodies[0], {}, 9);
  return bodies[0];
}

MISTAKE(cycle) {
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t first = add_spin(graph, {add_spin(graph, {}, 1)}, 2);
  cudaGraphNode_t last = add_spin(graph, {add_spin(graph, {first}, 3)}, 4);
  add_spin(graph, {last}, 5);
  fixed ? add_edge(graph, first, last) : add_edge(graph, last, first);
  try_to_run(graph);
}

MISTAKE(host_node_in_body) {
  cudaGraph_t graph = new_graph();
  cudaGraph_t body = add_if(graph);
  add_host(fixed ? graph : body);
  try_to_run(graph);
}

MISTAKE(host_node_for_device) {
  cudaGraph_t graph = new_graph();
  add_spin(graph, {}, 1);
  if (!fixed) add_host(graph);
  try_to_run(graph, cudaGraphInstantiateFlagDeviceLaunch);
}

MISTAKE(two_contexts) {
  cudaGraph_t graph = new_graph();
  add_spin(graph, {}, 1);
  CUcontext other = nullptr;
  if (!fixed) OK(cuCtxCreate_v4(&other, nullptr, 0, 0));
  add_spin(graph, {}, 2);
  if (!fixed) OK(cuCtxPopCurrent(&other));
  try_to_run(graph, cudaGraphInstantiateFlagDeviceLaunch);
}

MISTAKE(unused_handle) {
  cudaGraph_t graph = new_graph();
  add_if(graph);
  if (!fixed) new_handle(graph);
  try_to_run(graph);
}

MISTAKE(instantiated_twice) {
  cudaGraph_t graph = new_graph();
  add_if(graph);
  cudaGraphExec_t first = instantiate(graph);
  if (fixed) OK(cudaGraphExecDestroy(first));
  try_to_run(graph);
}

// Replays what build(false) captures and then what build(true) does: by an update, or else rebuilt.
template <class Build>
static void update_or_rebuild(Build build) {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = instantiate(capture(stream, [&] { build(stream, false); }));
  launch_and_wait(executable, stream);
  cudaGraph_t newer = capture(stream, [&] { build(stream, true); });
  cudaGraphExecUpdateResultInfo info{};
  if (CULPRIT(cudaGraphExecUpdate(executable, newer, &info)) != cudaSuccess) executable = instantiate(newer);
  launch_and_wait(executable, stream);
}

MISTAKE(update_adds_node) {
  int* cell = device_ints();
  update_or_rebuild([&](cudaStream_t stream, bool newer) {
    spin<<<1, 1, 0, stream>>>(1);
    if (newer || fixed) touch<<<1, 1, 0, stream>>>(cell);
    spin<<<1, 1, 0, stream>>>(2);
  });
}

MISTAKE(update_changes_type) {
  int* cell = device_ints();
  update_or_rebuild([&](cudaStream_t stream, bool newer) {
    spin<<<1, 1, 0, stream>>>(1);
    newer || fixed ? store<<<1, 1, 0, stream>>>(cell, 0) : OK(cudaMemsetAsync(cell, 0, 4, stream));
  });
}

MISTAKE(update_changes_copy) {
  int* cell = device_ints();
  int* pinned = nullptr;
  OK(cudaMallocHost(&pinned, 64));
  update_or_rebuild([&](cudaStream_t stream, bool newer) {
    const bool from_host = newer && !fixed;
    spin<<<newer ? 2 : 1, 1, 0, stream>>>(1);
    OK(cudaMemcpyAsync(cell, from_host ? pinned : cell + 64, 64,
                       from_host ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToDevice, stream));
  });
}

__global__ void measure_cluster(unsigned* blocks) {
  unsigned count = 0;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(count));
  *blocks = count;
}

MISTAKE(update_changes_cluster) {
  unsigned* blocks = nullptr;
  OK(cudaMallocHost(&blocks, sizeof *blocks));
  update_or_rebuild([&](cudaStream_t stream, bool newer) {
    cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {newer || fixed ? 4U : 2U, 1, 1};
    const cudaLaunchConfig_t config{dim3(newer ? 16 : 8), dim3(1), 0, stream, &cluster, 1};
    OK(cudaLaunchKernelEx(&config, measure_cluster, blocks));
  });
  fact("cluster_that_ran", *blocks);
}

static cudaGraph_t capture_step(cudaStream_t stream, int* cell, unsigned length) {
  cudaGraph_t graph = nullptr;
  CULPRIT(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  touch<<<1, 1, 0, stream>>>(cell);
  store<<<length, 1, 0, stream>>>(cell, 1);
  OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

MISTAKE(rebuilt_each_step) {
  int* cell = device_ints();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = nullptr;
  for (unsigned step = 1; step <= 20; ++step) {
    if (!fixed || step == 1) {
      cudaGraph_t graph = capture_step(stream, cell, fixed ? 20 : step);
      if (executable != nullptr) OK(cudaGraphExecDestroy(executable));
      executable = instantiate(graph);
      OK(cudaGraphDestroy(graph));
    }
    launch_and_wait(executable, stream, 2);
  }
}

MISTAKE(back_to_eager) {
  int* cell = device_ints();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = instantiate(capture_step(stream, cell, 1));
  launch_and_wait(executable, stream, fixed ? 25 : 5);
  for (int step = 0; step < (fixed ? 0 : 20); ++step) {
    touch<<<1, 1, 0, stream>>>(cell);
    store<<<2, 1, 0, stream>>>(cell, 1);
  }
  OK(cudaStreamSynchronize(stream));
}

// The cure builds as many, once, and then uses them all.
MISTAKE(graph_per_length) {
  int* cell = device_ints();
  cudaStream_t stream = new_stream();
  cudaGraphExec_t cache[24] = {};
  for (unsigned step = 0; step < (fixed ? 96 : 24); ++step) {
    if (step < 24) cache[step] = instantiate(capture_step(stream, cell, step + 1));
    launch_and_wait(cache[step % 24], stream);
  }
}

MISTAKE(null_executable) {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = fixed ? instantiate(capture_step(stream, device_ints(), 1)) : nullptr;
  CULPRIT(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
}

MISTAKE(fault_in_replay) {
  cudaStream_t stream = new_stream();
  int* cell = device_ints();
  cudaGraphExec_t healthy = instantiate(capture(stream, [&] { spin<<<1, 1, 0, stream>>>(1); }));
  cudaGraphExec_t faulty = instantiate(capture_step(stream, fixed ? cell : nullptr, 1));
  launch_and_wait(healthy, stream, 2);
  OK(cudaGraphLaunch(faulty, stream));
  CULPRIT(cudaStreamSynchronize(stream));
  cudaGraphLaunch(healthy, stream);
  cudaDeviceSynchronize();
}

MISTAKE(late_fault) {
  cudaStream_t stream = new_stream();
  int* cell = fixed ? device_ints() : nullptr;
  cudaGraphExec_t executable = instantiate(capture(stream, [&] {
    spin<<<1, 1, 0, stream>>>(1);
    spin<<<1, 1, 0, stream>>>(400'000);
    touch<<<1, 1, 0, stream>>>(cell);
  }));
  OK(cudaGraphLaunch(executable, stream));
  CULPRIT(cudaStreamSynchronize(stream));
}

// Waits, as a collective does for a rank that never comes, for up to 8 s.
__global__ void ncclDevKernel_AllReduce(bool peer_comes) {  // NOLINT(readability-identifier-naming): NCCL's
  for (int i = 0; i < 8000 && !peer_comes; ++i) __nanosleep(1'000'000);
}

static void kill_after(unsigned milliseconds) {
  std::thread([=] {
    usleep(milliseconds * 1000);
    kill(getpid(), SIGKILL);
  }).detach();
}

// The other is killed too, in one of many short waits.
MISTAKE(hang) {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = instantiate(capture(stream, [&] {
    ncclDevKernel_AllReduce<<<1, 1, 0, stream>>>(fixed);
    spin<<<1, 1, 0, stream>>>(100'000);
  }));
  kill_after(fixed ? 450 : 4000);
  for (int step = 0; step < 100; ++step) {
    OK(cudaGraphLaunch(executable, stream));
    CULPRIT(cudaStreamSynchronize(stream));
  }
}

MISTAKE(crash_in_call) {
  cudaGraph_t graph = new_graph();
  cudaKernelNodeParams params = spin_params(1);
  if (!fixed) params.kernelParams[0] = reinterpret_cast<void*>(8);
  cudaGraphNode_t node = nullptr;
  CULPRIT(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
  launch_and_wait(instantiate(graph), new_stream());
}
