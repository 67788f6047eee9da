// Programs for instrumented copies: one whose result shows every update, one with a node that faults or
// hangs, and one with many branches. All are built for per-thread default streams.
#include <array>

#include <chrono>
#include <csignal>
#include <random>
#include <string>
#include <thread>

#include "scene.cuh"

extern "C" __device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);  // NOLINT

namespace {

__global__ void fold(unsigned* cell, const unsigned* other, unsigned value) {
  *cell = (*cell * 31) + *other + value;
}

struct Fold {
  unsigned* cell;
  unsigned* other;
  unsigned value;
  std::array<void*, 3> arguments = {static_cast<void*>(&cell), static_cast<void*>(&other), &value};
  cudaKernelNodeParams params{reinterpret_cast<void*>(fold), 1, 1, 0, arguments.data(), nullptr};
};

// Two branches that join, the second in a child graph. Cells 0 and 1 are theirs, and 2 is set and copied
// to 3.
struct Folds {
  Folds(unsigned* cells, unsigned value) {
    const cudaMemsetParams set{cells + 2, 0, value, 4, 1, 1};
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &fill, 1, cells + 3, cells + 2, 4, cudaMemcpyDeviceToDevice));
    const Fold first{cells, cells + 3, value};
    const Fold second{cells + 1, cells + 2, value + 1};
    const Fold last{cells, cells + 1, value + 2};
    OK(cudaGraphAddKernelNode(ends.data(), graph, &copy, 1, &first.params));
    OK(cudaGraphAddKernelNode(&inner, nested, nullptr, 0, &second.params));
    OK(cudaGraphAddChildGraphNode(&ends[1], graph, &fill, 1, nested));
    OK(cudaGraphAddKernelNode(&join, graph, ends.data(), 2, &last.params));
  }

  cudaGraph_t graph = new_graph();
  cudaGraph_t nested = new_graph();
  cudaGraphNode_t fill = nullptr;
  cudaGraphNode_t copy = nullptr;
  cudaGraphNode_t inner = nullptr;
  cudaGraphNode_t join = nullptr;
  std::array<cudaGraphNode_t, 2> ends{};
};

enum class Trouble : uint8_t { kNone, kAddress, kAssertion, kSpin };

__global__ void layer(const volatile int* replay, int bad_replay, Trouble trouble) {
  if (*replay != bad_replay) return;
  if (trouble == Trouble::kAddress)
    *reinterpret_cast<volatile int*>(8) = 1;  // NOLINT(performance-no-int-to-ptr)
  if (trouble == Trouble::kAssertion) __assertfail("planted", "instrumented.cu", 1, "layer", 1);
  while (trouble == Trouble::kSpin && *replay == bad_replay) {
  }
}

__global__ void count_up(int* replay) { ++*replay; }

}  // namespace

// Launches alternate between streams now and then, with nothing but the executable itself to order them.
SCENE(followed_updates) {
  auto* cells = reinterpret_cast<unsigned*>(device_ints());
  OK(cudaMemset(cells, 0, 16));
  OK(cudaDeviceSynchronize());
  const Folds made(cells, 1);
  cudaGraphExec_t executable = instantiate(made.graph);
  const std::array streams = {new_stream(), new_stream()};
  for (unsigned step = 0; step < 300; ++step) {
    const Folds newer(cells, step);
    const Fold changed{cells, cells + 1, 7 * step};
    const cudaMemsetParams set{cells + 2, 0, 3 * step, 4, 1, 1};
    if (cudaGraphExecUpdateResultInfo info{}; step % 11 == 1)
      OK(cudaGraphExecUpdate(executable, newer.graph, &info));
    if (step % 3 == 1) OK(cudaGraphExecKernelNodeSetParams(executable, made.join, &changed.params));
    if (step % 5 == 1) OK(cudaGraphExecMemsetNodeSetParams(executable, made.fill, &set));
    if (step % 7 == 1) OK(cudaGraphExecChildGraphNodeSetParams(executable, made.ends[1], newer.nested));
    if (step % 13 == 1) OK(cudaGraphNodeSetEnabled(executable, made.ends[0], step % 2));
    OK(cudaGraphLaunch(executable, streams.at(step / 4 % 2)));
    if (step % 3 == 0) OK(cudaDeviceSynchronize());
  }
  OK(cudaDeviceSynchronize());
  uint64_t result = 0;
  OK(cudaMemcpy(&result, cells, sizeof result, cudaMemcpyDeviceToHost));
  fact("result", result);
}

// SEED chooses the trouble, the node and the replay. Odd seeds have four branches.
SCENE(planted_trouble) {
  constexpr unsigned kNodes = 400;
  const char* variable = std::getenv("SEED");
  const auto seed = static_cast<unsigned>(std::stoul(variable == nullptr ? "0" : variable));
  std::mt19937 random(seed);
  const auto trouble = static_cast<Trouble>(1 + (seed / 2 % 3));
  const auto bad_node = static_cast<unsigned>(1 + (random() % (kNodes - 1)));
  auto bad_replay = static_cast<int>(1 + (random() % 20));
  fact("node", bad_node);
  fact("replay", bad_replay);
  (void)std::fflush(stdout);
  int* replay = device_ints();
  OK(cudaMemset(replay, 0, sizeof(int)));
  OK(cudaDeviceSynchronize());
  cudaGraph_t graph = new_graph();
  Nodes nodes(kNodes);
  for (unsigned i = 0, branches = seed % 2 == 0 ? 1 : 4; i < kNodes; ++i) {
    Trouble own = i == bad_node ? trouble : Trouble::kNone;
    std::array<void*, 3> arguments = {static_cast<void*>(&replay), &bad_replay, &own};
    void* function = i == 0 ? reinterpret_cast<void*>(count_up) : reinterpret_cast<void*>(layer);
    const cudaKernelNodeParams params{function, 1, 1, 0, arguments.data(), nullptr};
    OK(cudaGraphAddKernelNode(&nodes[i], graph, &nodes[i > branches ? i - branches : 0], i == 0 ? 0 : 1,
                              &params));
  }
  cudaGraphExec_t executable = instantiate(graph);
  cudaStream_t stream = new_stream();
  for (int i = 0; i < 25; ++i) cudaGraphLaunch(executable, stream);
  std::thread([] {
    std::this_thread::sleep_for(std::chrono::seconds(4));
    (void)std::raise(SIGKILL);
  }).detach();
  outcome("wait", cudaStreamSynchronize(stream));
}

// 20 rounds of a fork into four branches of two kernels, of 2 to 20 us. The default stream launches it.
SCENE(short_branches) {
  cudaGraph_t graph = new_graph();
  Nodes ends;
  for (unsigned round = 0; round < 20; ++round) {
    cudaGraphNode_t fork = add_spin(graph, ends, 1, 2);
    ends.clear();
    for (unsigned branch = 0; branch < 4; ++branch)
      ends.push_back(add_spin(graph, {add_spin(graph, {fork}, 2, 2 + (6 * branch))}, 3, 2 + (round % 10)));
  }
  cudaGraphExec_t executable = instantiate(graph);
  for (int launch = 0; launch < 200; ++launch) {
    OK(cudaGraphLaunch(executable, nullptr));
    OK(cudaStreamSynchronize(nullptr));
  }
}
