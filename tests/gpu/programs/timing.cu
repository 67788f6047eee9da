// Graphs whose nodes take known times, in microseconds.
#include <unistd.h>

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
