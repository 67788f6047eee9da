// Graphs whose nodes take known times, in microseconds.
#include <unistd.h>

#include <chrono>
#include <thread>

#include "scene.cuh"

// 200 -> (600 | 200 -> 200 | child graph of 100 -> 200) -> empty -> 200
SCENE(known_times) {
  cudaGraph_t child = new_graph();
  add_spin(child, {add_spin(child, {}, 5, 100)}, 6, 200);
  cudaGraph_t graph = new_graph();
  cudaGraphNode_t first = add_spin(graph, {}, 1, 200);
  Nodes ends = {add_spin(graph, {first}, 2, 600), add_spin(graph, {add_spin(graph, {first}, 3, 200)}, 4, 200),
                nullptr};
  OK(cudaGraphAddChildGraphNode(&ends[2], graph, &first, 1, child));
  cudaGraphNode_t join = nullptr;
  OK(cudaGraphAddEmptyNode(&join, graph, ends.data(), ends.size()));
  add_spin(graph, {join}, 7, 200);
  launch_and_wait(instantiate(graph), new_stream(), 50);
}

__global__ void copies(const float4* from, float4* to, size_t count) {
  for (size_t at = (size_t{blockIdx.x} * blockDim.x) + threadIdx.x; at < count;
       at += size_t{gridDim.x} * blockDim.x)
    to[at] = from[at];
}

// A copy of 1 GiB -> one thread that spins. Between the replays, captures are open for most of the time.
SCENE(known_traffic) {
  constexpr size_t kBytes = size_t{1} << 30U;
  const auto* from = reinterpret_cast<const float4*>(device_ints(kBytes / sizeof(int)));
  auto* to = reinterpret_cast<float4*>(device_ints(kBytes / sizeof(int)));
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = instantiate(capture(stream, [&] {
    copies<<<2112, 512, 0, stream>>>(from, to, kBytes / sizeof(float4));
    spin<<<1, 1, 0, stream>>>(300);
  }));
  for (int launch = 0; launch < 100; ++launch) {
    launch_and_wait(executable, stream);
    OK(cudaGraphDestroy(capture(stream, [&] {
      spin<<<1, 1, 0, stream>>>(1);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    })));
  }
  fact("bytes", kBytes);
}

__global__ void lets_next_begin() {
  wait_for(200);
  cudaTriggerProgrammaticLaunchCompletion();
  wait_for(400);
}

__global__ void counts_down(cudaGraphConditionalHandle handle, int* left) {
  wait_for(200);
  cudaGraphSetConditional(handle, ++*left % 3 != 0);
}

// 600, which lets the next begin after 200 -> 800 -> a loop of 3 x 200 -> a host node of 2,000 -> 200
SCENE(known_times_mixed) {
  int* count = device_ints();
  OK(cudaMemset(count, 0, sizeof(int)));
  OK(cudaDeviceSynchronize());
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = capture(stream, [&] {
    lets_next_begin<<<1, 1, 0, stream>>>();
    cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, stream, &early, 1};
    OK(cudaLaunchKernelEx(&config, spin, 800U));
  });
  cudaGraphNode_t nodes[2] = {};
  size_t size = 2;
  OK(cudaGraphGetNodes(graph, nodes, &size));
  cudaGraphConditionalHandle handle = 0;
  OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraph_t* bodies = nullptr;
  cudaGraphNode_t last = add_conditional(graph, {nodes[1]}, handle, CU_GRAPH_COND_TYPE_WHILE, 1, &bodies);
  void* arguments[] = {&handle, &count};
  const cudaKernelNodeParams step{reinterpret_cast<void*>(counts_down), dim3(1), dim3(1), 0, arguments};
  OK(cudaGraphAddKernelNode(nodes, bodies[0], nullptr, 0, &step));
  const cudaHostNodeParams host{[](void*) { usleep(2000); }, nullptr};
  OK(cudaGraphAddHostNode(nodes, graph, &last, 1, &host));
  add_spin(graph, {nodes[0]}, 1, 200);
  launch_and_wait(instantiate(graph), stream, 5);
}

// Three graphs of 200 with eager kernels of 100 between them. The host sleeps in step 20.
SCENE(server_steps) {
  cudaStream_t stream = new_stream();
  std::vector<cudaGraphExec_t> pieces(3);
  for (cudaGraphExec_t& piece : pieces)
    piece = instantiate(capture(stream, [&] { spin<<<1, 1, 0, stream>>>(200); }));
  for (int step = 0; step < 30; ++step) {
    for (cudaGraphExec_t piece : pieces) {
      OK(cudaGraphLaunch(piece, stream));
      if (step == 20 && piece == pieces[1]) usleep(20'000);
      spin<<<1, 1, 0, stream>>>(100);
    }
    OK(cudaStreamSynchronize(stream));
  }
}
