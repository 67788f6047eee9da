// A program for the stand-in of driver.cpp. Its argument names a script, which prints the result of its
// kernels.
#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

using Nodes = std::vector<CUgraphNode>;
using std::chrono::milliseconds;

uint64_t cell = 1;
CUstream stream = nullptr;

struct Kernel {
  Kernel(const char* name, uint64_t its_value) : value(its_value) {
    cuModuleGetFunction(&params.func, nullptr, name);
    params.gridDimX = params.blockDimX = 1;
    params.kernelParams = arguments.data();
  }
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel() = default;

  void launch() const {
    cuLaunchKernel(params.func, 1, 1, 1, 1, 1, 1, 0, stream, params.kernelParams, nullptr);
  }
  CUgraphNode add_to(CUgraph graph, const Nodes& after) const {
    CUgraphNode node = nullptr;
    cuGraphAddKernelNode(&node, graph, after.data(), after.size(), &params);
    return node;
  }

  uint64_t* pointer = &cell;
  uint64_t value;
  std::array<void*, 2> arguments = {static_cast<void*>(&pointer), &value};
  CUDA_KERNEL_NODE_PARAMS params{};
};

CUgraph capture(const std::function<void()>& body) {
  CUgraph graph = nullptr;
  cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  body();
  if (const CUresult result = cuStreamEndCapture(stream, &graph)) std::printf("capture %d\n", result);
  return graph;
}

CUgraph chain(uint64_t value) {
  return capture([&] {
    Kernel("mix", value).launch();
    Kernel("spin", 20).launch();
    Kernel("mix", 2).launch();
  });
}

CUgraph new_graph() {
  CUgraph graph = nullptr;
  cuGraphCreate(&graph, 0);
  return graph;
}

CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec executable = nullptr;
  cuGraphInstantiate(&executable, graph, 0);
  return executable;
}

void replay(CUgraphExec executable, int times = 1, decltype(&cuGraphLaunch) launch = cuGraphLaunch) {
  for (int i = 0; i < times; ++i) {
    launch(executable, stream);
    if (const CUresult result = cuStreamSynchronize(stream)) return void(std::printf("wait %d\n", result));
  }
}

decltype(&cuGraphLaunch) launch_by_address(cuuint64_t flags) {
  void* function = nullptr;
  cuGetProcAddress("cuGraphLaunch", &function, CUDA_VERSION, flags, nullptr);
  return reinterpret_cast<decltype(&cuGraphLaunch)>(function);
}

void routes() {
  CUgraphExec executable = instantiate(chain(1));
  replay(executable);
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  replay(executable, 2, reinterpret_cast<decltype(&cuGraphLaunch)>(dlsym(driver, "cuGraphLaunch")));
  replay(executable, 3, launch_by_address(CU_GET_PROC_ADDRESS_LEGACY_STREAM));
  stream = nullptr;
  replay(executable, 4, launch_by_address(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM));
  std::printf("lacking %d\n", dlsym(RTLD_DEFAULT, "cuMemAllocManaged") == nullptr ? 1 : 0);
}

// A fork and a join, with a child graph in one branch and a programmatic edge after it.
void branches() {
  CUgraph graph = new_graph();
  CUgraphNode first = Kernel("spin", 10).add_to(graph, {});
  CUgraphNode side = Kernel("spin", 30).add_to(graph, {first});
  CUgraphNode child = nullptr;
  cuGraphAddChildGraphNode(&child, graph, &first, 1, chain(1));
  CUgraphNode join = Kernel("spin", 40).add_to(graph, {side, child});
  CUgraphNode overlapping = Kernel("spin", 50).add_to(graph, {});
  const CUgraphEdgeData programmatic{.from_port = 1, .to_port = 0, .type = 1, .reserved = {}};
  cuGraphAddDependencies_v2(graph, &join, &overlapping, &programmatic, 1);
  CUgraphExec executable = instantiate(graph);
  replay(executable, 3);
  cuGraphExecChildGraphNodeSetParams(executable, child, chain(7));
  replay(executable, 3);
}

void updates() {
  CUgraph graph = chain(1);
  std::array<CUgraphNode, 3> nodes{};
  size_t count = nodes.size();
  cuGraphGetNodes(graph, nodes.data(), &count);
  CUgraphExec executable = instantiate(graph);
  for (unsigned step = 0; step < 60; ++step) {
    if (CUgraphExecUpdateResultInfo info{}; step % 2 == 0) {
      CUgraph newer = chain(step);
      cuGraphExecUpdate(executable, newer, &info);
      cuGraphDestroy(newer);
    }
    if (const Kernel changed("mix", step); step % 3 == 0)
      cuGraphExecKernelNodeSetParams(executable, nodes[2], &changed.params);
    if (step % 7 == 0) cuGraphNodeSetEnabled(executable, nodes[0], step % 2);
    replay(executable);
  }
  cuGraphExecDestroy(executable);
}

// The first replay cannot end before the second is launched.
void two_streams() {
  CUgraphExec executable = instantiate(chain(1));
  Kernel("await", 2).launch();
  cuGraphLaunch(executable, stream);
  cuStreamCreate(&stream, 0);
  cuGraphLaunch(executable, stream);
  std::atomic_ref(cell).store(2);
  cuStreamSynchronize(stream);
}

void uncloneable() {
  CUgraph graph = chain(1);
  CUgraphNode node = nullptr;
  cuGraphAddMemFreeNode(&node, graph, nullptr, 0, 0x1000);
  replay(instantiate(graph), 2);
}

void newer_call() {
  CUgraphExec executable = instantiate(chain(1));
  void* function = nullptr;
  cuGetProcAddress("cuGraphExecChangeInANewWay", &function, CUDA_VERSION, 0, nullptr);
  replay(executable, 2);
}

void many_graphs() {
  for (int i = 0; i < 210; ++i) replay(instantiate(chain(1)));
}

// The last replay's events are read while this capture is open.
void long_capture() {
  replay(instantiate(chain(1)), 2);
  replay(instantiate(capture([] {
    Kernel("mix", 1).launch();
    std::this_thread::sleep_for(milliseconds(300));
  })));
}

void eager_steps() {
  CUgraphExec executable = instantiate(chain(1));
  for (int step = 0; step < 30; ++step) {
    Kernel("mix", 3).launch();
    replay(executable);
  }
}

void reset() {
  replay(instantiate(chain(1)), 2);
  cuDevicePrimaryCtxReset(0);
  replay(instantiate(chain(1)), 2);
}

// The driver gives the handles of the first executable and of its instrumented copy to the later ones.
void reset_and_reuse() {
  replay(instantiate(chain(1)));
  cuDevicePrimaryCtxReset(0);
  CUgraphExec first = instantiate(chain(2));
  CUgraphExec second = instantiate(chain(3));
  replay(first);
  replay(second);
}

// Node 25 of 40 does so in the third replay.
void trouble(const char* kernel, uint64_t replays = 3) {
  CUgraphExec executable = instantiate(capture([&] {
    for (int i = 0; i < 40; ++i) Kernel(i == 25 ? kernel : "spin", 3).launch();
  }));
  for (cell = 1; cell <= replays; ++cell) replay(executable);
}

void hang() {
  std::puts("hanging");
  (void)std::fflush(stdout);
  trouble("hang");
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, std::function<void()>> scripts = {
      {"routes", routes},
      {"branches", branches},
      {"updates", updates},
      {"two-streams", two_streams},
      {"uncloneable", uncloneable},
      {"newer-call", newer_call},
      {"many-graphs", many_graphs},
      {"long-capture", long_capture},
      {"eager-steps", eager_steps},
      {"reset", reset},
      {"reset-and-reuse", reset_and_reuse},
      {"broken-capture", [] { capture([] { cuStreamSynchronize(stream); }); }},
      {"fault", [] { trouble("fault"); }},
      {"hang", hang},
      {"collective", [] { trouble("ncclDevKernel_AllReduce"); }},
      {"no-collective", [] { trouble("ncclDevKernel_AllReduce", 2); }}};
  cuInit(0);
  cuStreamCreate(&stream, 0);
  scripts.at(words[1])();
  std::printf("cell %llu\n", static_cast<unsigned long long>(cell));
}
