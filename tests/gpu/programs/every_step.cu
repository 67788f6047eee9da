// Programs that do at every step what most do once. `under_load` is for scripts/overhead.py, and the long
// ones are for tests/benchmarks/endurance.py.
#include <chrono>
#include <map>
#include <string>

#include "benchmark.cuh"
#include "scene.cuh"

static __global__ void at_position(float* values, int position) {
  values[threadIdx.x] += static_cast<float>(position);
}
static __global__ void scale(float* values, float factor) { values[threadIdx.x] *= factor; }

// Captures, updates and launches, as llama.cpp does. Half the nodes have an argument that changes.
class Rebuilder {
 public:
  explicit Rebuilder(int nodes) : nodes_(nodes) {}

  void operator()() {
    cudaGraph_t graph = capture(stream_, [&] {
      for (int i = 0; i < nodes_; i += 2) {
        at_position<<<1, 32, 0, stream_>>>(values_, position_);
        scale<<<1, 32, 0, stream_>>>(values_, 0.5F);
      }
    });
    if (cudaGraphExecUpdateResultInfo info{}; position_++ == 0) {
      executable_ = instantiate(graph);
    } else {
      OK(cudaGraphExecUpdate(executable_, graph, &info));
    }
    OK(cudaGraphDestroy(graph));
    launch_and_wait(executable_, stream_);
  }

 private:
  int nodes_;
  int position_ = 0;
  cudaStream_t stream_ = new_stream();
  float* values_ = reinterpret_cast<float*>(device_ints());
  cudaGraphExec_t executable_ = nullptr;
};

SCENE(rebuilds) {
  Rebuilder step(6);
  for (int i = 0; i < 60; ++i) step();
}

// For SECONDS_TO_RUN, or five minutes.
SCENE(rebuilds_for_long) {
  const char* seconds = std::getenv("SECONDS_TO_RUN");
  const std::chrono::milliseconds tenth(100 * (seconds == nullptr ? 300 : std::stoi(seconds)));
  Rebuilder step(1000);
  size_t steps = 0;
  for (int part = 0; part < 10; ++part) {
    for (const auto end = std::chrono::steady_clock::now() + tenth; std::chrono::steady_clock::now() < end;
         ++steps)
      step();
    print_memory();
  }
  fact("steps", steps);
}

SCENE(ten_million_launches) {
  cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = instantiate(capture(stream, [&] {
    for (int i = 0; i < 2; ++i) spin<<<1, 1, 0, stream>>>(0);
  }));
  for (int million = 0; million < 10; ++million) {
    const double microseconds = microseconds_of([&] {
      for (int launch = 1; launch <= 1'000'000; ++launch) {
        OK(cudaGraphLaunch(executable, stream));
        if (launch % 100 == 0) OK(cudaStreamSynchronize(stream));
      }
    });
    fact("launches_a_second", 1e12 / microseconds);
    print_memory();
  }
}

static void allocate_and_free(cudaStream_t stream, int times) {
  for (int i = 0; i < times; ++i) {
    void* memory = nullptr;
    OK(cudaMallocAsync(&memory, 4096, stream));
    OK(cudaFreeAsync(memory, stream));
  }
}

// Then a graph, and a capture that is broken.
SCENE(allocates_for_long) {
  cudaStream_t stream = new_stream();
  for (int part = 0; part < 10; ++part) {
    allocate_and_free(stream, 200'000);
    print_memory();
  }
  launch_and_wait(instantiate(capture(stream, [&] { spin<<<1, 1, 0, stream>>>(0); })), stream);
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  outcome("wait", cudaStreamSynchronize(stream));
  cudaGraph_t graph = nullptr;
  outcome("end", cudaStreamEndCapture(stream, &graph));
}

static __global__ void nothing() {}

SCENE(new_grid_at_every_launch) {
  cudaStream_t stream = new_stream();
  for (unsigned launch = 0; launch < 500'000; ++launch) {
    nothing<<<dim3(1 + (launch % 50), 1 + (launch / 50 % 10)), 1, launch / 500, stream>>>();
    if (launch % 50'000 == 49'999) print_memory();
  }
  OK(cudaStreamSynchronize(stream));
}

// The calls that NVIDIA's cudaGraphsPerfScaling times, for executables that are each launched twice.
static void short_lived_executables(cudaStream_t stream, int nodes) {
  std::map<std::string, std::vector<double>> times;
  for (int trial = 0; trial < 15; ++trial) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    const auto time = [&](const char* name, auto body) { times[name].push_back(microseconds_of(body)); };
    time("capture", [&] {
      graph = capture(stream, [&] {
        for (int i = 0; i < nodes; ++i) nothing<<<1, 1, 0, stream>>>();
      });
    });
    time("instantiate", [&] { executable = instantiate(graph); });
    for (const std::string which : {"first", "second"}) {
      time((which + "_launch").c_str(), [&] { OK(cudaGraphLaunch(executable, stream)); });
      time((which + "_wait").c_str(), [&] { OK(cudaStreamSynchronize(stream)); });
    }
    time("destroy", [&] {
      OK(cudaGraphExecDestroy(executable));
      OK(cudaGraphDestroy(graph));
    });
  }
  for (auto& [name, values] : times) {
    std::sort(values.begin(), values.end());
    print((name + "_" + std::to_string(nodes)).c_str(), values);
  }
}

SCENE(under_load) {
  cudaStream_t stream = new_stream();
  short_lived_executables(stream, 500);
  Rebuilder step(1000);
  print("rebuilt_step", sorted_times(25, 60, [&] { step(); }));
  print("allocation_and_free", sorted_times(5, 40, [&] { allocate_and_free(stream, 1000); }), 50, 1000);
}
