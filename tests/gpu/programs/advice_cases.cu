// For tests/benchmarks/predictions: loops that deserve each kind of advice, before and after the change. With
// CASE, one runs as it is before; without, all are measured. SHAPE is `short` or `long`.
#include <array>
#include <functional>
#include <map>
#include <string>

#include "benchmark.cuh"
#include "scene.cuh"

namespace {

using Step = std::function<void()>;
constexpr int kSteps = 300;

__global__ void iterate(float* values, int rounds) {
  float value = values[threadIdx.x];
  for (int i = 0; i < rounds; ++i) value = (value * 0.999F) + 1;
  values[threadIdx.x] = value;
}

struct Chain {
  int kernels;
  int rounds;  // in each kernel
  cudaStream_t stream = new_stream();
  float* values = reinterpret_cast<float*>(device_ints());

  void launch(int count) const {
    for (int i = 0; i < count; ++i) iterate<<<8, 128, 0, stream>>>(values, rounds);
  }
  [[nodiscard]] cudaGraph_t graph(int count) const {
    return capture(stream, [&] { launch(count); });
  }
  [[nodiscard]] cudaGraphExec_t executable(int count) const { return instantiate(graph(count)); }
  void replay(cudaGraphExec_t executable) const { OK(cudaGraphLaunch(executable, stream)); }
  void wait() const { OK(cudaStreamSynchronize(stream)); }
};

Step one_graph(const Chain& chain) {
  return [&chain, whole = chain.executable(chain.kernels)] {
    chain.replay(whole);
    chain.wait();
  };
}

Step eager_region(const Chain& chain) {
  return [&chain] {
    chain.launch(chain.kernels);
    chain.wait();
  };
}

// Graphs of `nodes` kernels, each followed by `eager` more.
Step in_pieces(const Chain& chain, int nodes, int eager) {
  std::vector<cudaGraphExec_t> pieces(chain.kernels / (nodes + eager));
  for (cudaGraphExec_t& piece : pieces) piece = chain.executable(nodes);
  return [&chain, pieces, eager] {
    for (cudaGraphExec_t piece : pieces) {
      chain.replay(piece);
      chain.launch(eager);
    }
    chain.wait();
  };
}

Step idle_wait(const Chain& chain, bool waits) {
  return [&chain, waits, first = chain.executable(chain.kernels), second = chain.executable(10)] {
    chain.replay(first);
    if (waits) chain.wait();
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(80);
    while (std::chrono::steady_clock::now() < until) {
    }
    chain.replay(second);
    OK(cudaDeviceSynchronize());
  };
}

Step input_copies(const Chain& chain) {
  constexpr size_t kInputs = 12;
  constexpr size_t kInts = 1U << 18U;
  return [&chain, rest = one_graph(chain), to = device_ints(kInputs * kInts), from = device_ints(kInts)] {
    for (size_t i = 0; i < kInputs; ++i)
      OK(cudaMemcpyAsync(to + (i * kInts), from, kInts * sizeof(int), cudaMemcpyDeviceToDevice,
                         chain.stream));
    rest();
  };
}

Step rebuilds(const Chain& chain) {
  return [&chain] {
    cudaGraph_t graph = chain.graph(chain.kernels);
    cudaGraphExec_t executable = instantiate(graph);
    chain.replay(executable);
    chain.wait();
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
  };
}

Step updates(const Chain& chain) {
  cudaGraph_t graph = chain.graph(chain.kernels);
  Nodes nodes(chain.kernels);
  size_t count = nodes.size();
  OK(cudaGraphGetNodes(graph, nodes.data(), &count));
  return [&chain, nodes, executable = instantiate(graph), offset = 0]() mutable {
    offset = 128 - offset;
    float* values = chain.values + offset;
    int rounds = chain.rounds;
    std::array<void*, 2> arguments = {static_cast<void*>(&values), &rounds};
    const cudaKernelNodeParams params{reinterpret_cast<void*>(iterate), 8, 128, 0, arguments.data(), nullptr};
    for (cudaGraphNode_t node : nodes) OK(cudaGraphExecKernelNodeSetParams(executable, node, &params));
    chain.replay(executable);
    chain.wait();
  };
}

Step before_change(const std::string& name, const Chain& chain) {
  if (name == "eager-region") return eager_region(chain);
  if (name == "graph-break") return in_pieces(chain, 6, 4);
  if (name == "tiny-graphs") return in_pieces(chain, 1, 0);
  if (name == "idle-wait") return idle_wait(chain, true);
  if (name == "input-copies") return input_copies(chain);
  return name == "rebuilds" ? rebuilds(chain) : updates(chain);
}

double mean_nanoseconds(const Step& step) {
  const auto all = [&] {
    for (int i = 0; i < kSteps; ++i) step();
  };
  return 1000 * microseconds_of(all) / kSteps;
}

void measure(const Chain& chain) {
  const char* separator = "{";
  for (const std::string name :
       {"eager-region", "graph-break", "tiny-graphs", "idle-wait", "input-copies", "rebuilds", "updates"}) {
    const std::array<Step, 2> steps = {before_change(name, chain),
                                       name == "idle-wait" ? idle_wait(chain, false) : one_graph(chain)};
    std::array<std::array<double, 3>, 2> times{};
    for (size_t round = 0; round < 3; ++round) {
      for (size_t side = 0; side < 2; ++side) times[side][round] = mean_nanoseconds(steps[side]);
    }
    for (auto& side : times) std::sort(side.begin(), side.end());
    std::printf(R"(%s"%s": {"before": {"step ns": %.0f}, "after": {"step ns": %.0f}})", separator,
                name.c_str(), times[0][1], times[1][1]);
    separator = ", ";
  }
  std::puts("}");
}

}  // namespace

SCENE(advice_cases) {
  const char* shape = std::getenv("SHAPE");
  const bool is_long = shape != nullptr && std::string(shape) == "long";
  const Chain chain{is_long ? 200 : 40, is_long ? 400 : 10};
  const char* name = std::getenv("CASE");
  if (name == nullptr) return measure(chain);
  mean_nanoseconds(before_change(name, chain));
  std::printf("{\"steps\": %d}\n", kSteps);
}
