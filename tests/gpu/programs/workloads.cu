// Workloads for scripts/overhead.py. Each prints lines of "NAME MICROSECONDS".
#include <thread>

#include "benchmark.cuh"
#include "scene.cuh"

static cudaGraph_t row_of(cudaStream_t stream, int kernels, unsigned microseconds) {
  return capture(stream, [&] {
    for (int i = 0; i < kernels; ++i) spin<<<1, 1, 0, stream>>>(microseconds);
  });
}

static void tiny_kernels(cudaStream_t stream) {
  cudaGraphExec_t executable = instantiate(row_of(stream, 500, 0));
  print("tiny_kernels", sorted_times(20, 300, [&] { launch_and_wait(executable, stream); }));
}

static void updated_each_launch(cudaStream_t stream) {
  cudaGraph_t graphs[2] = {row_of(stream, 50, 1), row_of(stream, 50, 2)};
  cudaGraphExec_t executable = instantiate(graphs[0]);
  size_t step = 0;
  print("updated", sorted_times(20, 500, [&] {
          cudaGraphExecUpdateResultInfo info{};
          OK(cudaGraphExecUpdate(executable, graphs[step++ % 2], &info));
          launch_and_wait(executable, stream);
        }));
}

// 30 small graphs with an eager kernel after each, in 34 batch sizes. Most steps have one of a few sizes.
static void server(cudaStream_t stream) {
  constexpr size_t kPieces = 30, kSizes = 34;
  std::vector<cudaGraphExec_t> executables(kPieces * kSizes);
  for (cudaGraphExec_t& executable : executables) executable = instantiate(row_of(stream, 8, 3));
  size_t step = 0;
  const std::vector<double> times = sorted_times(500, 1500, [&] {
    const size_t size = ++step % 4 == 0 ? step / 4 % kSizes : step % 4;
    for (size_t piece = 0; piece < kPieces; ++piece) {
      OK(cudaGraphLaunch(executables[(size * kPieces) + piece], stream));
      spin<<<1, 1, 0, stream>>>(5);
    }
    OK(cudaStreamSynchronize(stream));
  });
  print("server", times);
  print("server_p99", times, 99);
}

// For each launch of one thread.
static void eager_launches(const char* name, size_t threads) {
  constexpr int kLaunches = 200;
  std::vector<std::vector<double>> times(threads);
  std::vector<std::thread> all;
  all.reserve(threads);
  for (std::vector<double>& own : times) {
    all.emplace_back([&own] {
      cudaStream_t stream = new_stream();
      own = sorted_times(5, 40, [&] {
        for (int i = 0; i < kLaunches; ++i) spin<<<1, 1, 0, stream>>>(0);
        OK(cudaStreamSynchronize(stream));
      });
    });
  }
  for (std::thread& thread : all) thread.join();
  print(name, times.front(), 50, kLaunches);
}

SCENE(workloads) {
  constexpr int kCaptured = 100'000;
  cudaStream_t stream = new_stream();
  tiny_kernels(stream);
  updated_each_launch(stream);
  eager_launches("eager_1_thread", 1);
  eager_launches("eager_8_threads", 8);
  server(stream);
  print("captured_node", sorted_times(0, 1, [&] { row_of(stream, kCaptured, 0); }), 50, kCaptured);
}
