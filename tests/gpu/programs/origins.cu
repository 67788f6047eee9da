// Nodes made on known lines, and under NVTX ranges.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "scene.cuh"

template <class T>
__global__ void typed(T /*value*/) {}

static __global__ void local() {}

static inline __attribute__((always_inline)) void inlined_launch(cudaStream_t stream) {
  fact("line_3", __LINE__ + 1);
  local<<<1, 1, 0, stream>>>();
}

SCENE(source_lines) {
  int* cell = device_ints();
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = capture(stream, [&] {
    fact("line_0", __LINE__ + 1);
    touch<<<1, 1, 0, stream>>>(cell);
    fact("line_1", __LINE__ + 1);
    typed<<<1, 1, 0, stream>>>(1.5);
    fact("line_2", __LINE__ + 1);
    OK(cudaMemsetAsync(cell, 0, 4, stream));
    inlined_launch(stream);
  });
  const cudaKernelNodeParams params = spin_params(1);
  cudaGraphNode_t node = nullptr;
  fact("line_4", __LINE__ + 1);
  OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
  launch_and_wait(instantiate(graph), stream);
  CUdevice device = 0;
  fact("failing_line", __LINE__ + 1);
  outcome("unrecorded_call", cuDeviceGet(&device, 999));
}

static cudaGraph_t two_ranges(cudaStream_t stream, unsigned grid, const char* first, const char* second) {
  nvtxRangePushA("build");
  cudaGraph_t graph = capture(stream, [&] {
    for (const char* name : {first, second}) {
      nvtxRangePushA(name);
      spin<<<grid, 1, 0, stream>>>(10);
      nvtxRangePop();
    }
  });
  nvtxRangePop();
  return graph;
}

SCENE(ranges) {
  cudaStream_t stream = new_stream();
  nvtxNameCudaStreamA(stream, "compute");
  nvtxNameOsThreadW(gettid(), L"ma\u00eetre");
  cudaGraph_t graphs[2] = {};
  for (int i = 0; i < 2; ++i)
    graphs[i] = two_ranges(stream, 8 << i, i == 0 ? "left" : "up", i == 0 ? "right" : "down");
  cudaGraph_t clone = nullptr;
  OK(cudaGraphClone(&clone, graphs[0]));
  cudaGraphExec_t executable = instantiate(clone);
  launch_and_wait(executable, stream);
  cudaGraphExecUpdateResultInfo info{};
  OK(cudaGraphExecUpdate(executable, graphs[1], &info));

  nvtxDomainHandle_t domain = nvtxDomainCreateA("server");
  nvtxEventAttributes_t step{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  step.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  step.message.registered = nvtxDomainRegisterStringA(domain, "step");
  nvtxDomainRangePushEx(domain, &step);
  launch_and_wait(executable, stream);
  const nvtxRangeId_t request = nvtxRangeStartW(L"request \u2603");
  nvtxDomainRangePop(domain);
  nvtxMarkA("done \"</script>\x1b\xff");
  std::thread([&] { nvtxRangeEnd(request); }).join();
  nvtxRangePushA("never popped");
}

__attribute__((noinline)) static void capture_at_depth(int depth, cudaStream_t stream, int nodes) {
  if (depth > 0) capture_at_depth(depth - 1, stream, nodes);
  for (int i = 0; depth == 0 && i < nodes; ++i) spin<<<1, 1, 0, stream>>>(0);
  asm volatile("");  // no tail call
}

// A benchmark: what capturing one node costs under 60 frames and three ranges.
SCENE(capture_cost) {
  constexpr int kNodes = 50000;
  cudaStream_t stream = new_stream();
  for (const char* name : {"model", "layer", "attention"}) nvtxRangePushA(name);
  spin<<<1, 1, 0, stream>>>(0);
  const auto start = std::chrono::steady_clock::now();
  capture(stream, [&] { capture_at_depth(60, stream, kNodes); });
  fact("nanoseconds_per_node", (std::chrono::steady_clock::now() - start).count() / kNodes);
}
