// Launches from many threads, launches that fail, eager work, and a sudden death.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "scene.cuh"

SCENE(eager) {
  int* device = device_ints();
  static int pageable[256];
  cudaStream_t stream = new_stream();
  spin<<<2, 3, 0, stream>>>(200);
  OK(cudaMemsetAsync(device, 0, 512, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cudaMemcpy(pageable, device, sizeof pageable, cudaMemcpyDeviceToHost));
  spin<<<1, 1, 0, cudaStreamPerThread>>>(1000);
  outcome("not_ready", cudaStreamQuery(cudaStreamPerThread));
  OK(cudaDeviceSynchronize());
  touch<<<1, 4096>>>(device);
  outcome("block_too_large", cudaGetLastError());
  outcome("no_such_device", cuDeviceGet(pageable, 999));
}

SCENE(eight_threads) {
  constexpr int kThreads = 8;
  constexpr int kLaunches = 2000;
  constexpr int kKernels = 10;
  int* cell = device_ints();
  OK(cudaMemset(cell, 0, sizeof(int)));
  OK(cudaDeviceSynchronize());
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int number = 0; number < kThreads; ++number) {
    threads.emplace_back([=] {
      cudaStream_t stream = new_stream();
      cudaGraphExec_t executable = nullptr;
      for (int launch = 0; launch < kLaunches; ++launch) {
        if (launch % (20 + number) == 0) {
          if (executable != nullptr) OK(cudaGraphExecDestroy(executable));
          const auto body = [&] {
            for (int i = 0; i < kKernels; ++i) touch<<<1, 1, 0, stream>>>(cell);
          };
          cudaGraph_t graph = capture(stream, body, cudaStreamCaptureModeRelaxed);
          executable = instantiate(graph);
          OK(cudaGraphDestroy(graph));
        }
        OK(cudaGraphLaunch(executable, stream));
        if (launch % 4 == 3) OK(cudaStreamSynchronize(stream));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  int kernels = 0;
  OK(cudaMemcpy(&kernels, cell, sizeof kernels, cudaMemcpyDeviceToHost));
  fact("launches", kThreads * kLaunches);
  fact("kernels", kernels);
}

SCENE(failing_launches) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  add_spin(graph, {}, 1);
  cudaGraphExec_t healthy = instantiate(graph);
  launch_and_wait(healthy, stream, 2);
  outcome("null_handle", cudaGraphLaunch(nullptr, stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  outcome("into_capture", cudaGraphLaunch(healthy, stream));
  outcome("end_capture", cudaStreamEndCapture(stream, &graph));

  graph = new_graph();
  void* address = nullptr;
  add_spin(graph, {add_allocation(graph, {}, 1 << 20, &address)}, 1);
  cudaGraphExec_t allocating = instantiate(graph);
  launch_and_wait(allocating, stream);
  OK(cudaFree(address));
  launch_and_wait(allocating, stream);
  outcome("not_freed", cudaGraphLaunch(allocating, stream));
  OK(cudaFreeAsync(address, stream));
  launch_and_wait(allocating, stream);
  launch_and_wait(healthy, stream, 2);
}

SCENE(double_free_launch) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  void* address = nullptr;
  add_allocation(graph, {}, 1 << 20, &address);
  cudaGraphExec_t allocating = instantiate(graph);
  graph = new_graph();
  cudaGraphNode_t node = add_spin(graph, {}, 1);
  OK(cudaGraphAddMemFreeNode(&node, graph, &node, 1, address));
  cudaGraphExec_t freeing = instantiate(graph);
  for (int round = 0; round < 3; ++round) {
    launch_and_wait(allocating, stream);
    launch_and_wait(freeing, stream);
  }
  outcome("freed_twice", cudaGraphLaunch(freeing, stream));
  outcome("synchronise", cudaStreamSynchronize(stream));
}

SCENE(killed) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  add_spin(graph, {add_spin(graph, {}, 1, 1000)}, 2, 1000);
  cudaGraphExec_t executable = instantiate(graph);
  constexpr int kLaunches = 250;
  launch_and_wait(executable, stream, kLaunches);
  fact("launches", kLaunches);
  OK(cudaGraphLaunch(executable, stream));
  kill(getpid(), SIGKILL);
}

// The switch between the two ways of timing is thrown while earlier replays are still running.
SCENE(queued_launches) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = new_graph();
  Nodes last;
  for (unsigned grid = 1; grid <= 5; ++grid) last = {add_spin(graph, last, grid, 200)};
  cudaGraphExec_t executable = instantiate(graph);
  for (int i = 0; i < 200; ++i) OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
}
