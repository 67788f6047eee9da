// Programs whose graphs outlive a tensor, a variable or a heap block.
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "tests/injection/standin/program.h"

#pragma GCC visibility push(default)
namespace c10 {
extern int64_t bytes_reported;
}
void report_block(void* address, int64_t bytes);
#pragma GCC visibility pop

namespace {

constexpr uint64_t kTensor = 0x7f0000000000;
constexpr int64_t kTensorBytes = 1024;

void allocate_tensor(uint64_t address = kTensor) {
  report_block(std::bit_cast<void*>(address), kTensorBytes);
}
void drop_tensor(uint64_t address = kTensor) { report_block(std::bit_cast<void*>(address), -kTensorBytes); }

CUgraphExec capture_with(const std::function<void(CUgraph)>& body) {
  CUgraph graph = nullptr;
  succeed("cuStreamBeginCapture_v2_ptsz", cuStreamBeginCapture_v2_params{},
          [&] { graph = standin::make_graph(); });
  body(graph);
  succeed("cuStreamEndCapture_ptsz", cuStreamEndCapture_params{nullptr, &graph}, [] {});
  return instantiate(graph);
}

void fill_tensor(CUgraph graph) {
  uint64_t pointer = kTensor + 16;
  int value = 0;
  std::array<void*, 2> arguments = {&pointer, &value};
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, 0};
  succeed("cuLaunchKernelEx_ptsz",
          cuLaunchKernelEx_params{&config, standin::fill_kernel(), arguments.data(), nullptr},
          [&] { standin::make_node(graph, {}, true); });
}

// Other tensors then come and go at its address, and at others.
void drops_a_tensor() {
  allocate_tensor();
  CUgraphExec executable = capture_with(fill_tensor);
  launch(executable);
  drop_tensor();
  for (uint64_t step = 0; step < 10'000; ++step) {
    for (const uint64_t address : {kTensor + 8, kTensor + 4096 + (step * 512)}) allocate_tensor(address);
    if (step % 100 == 0) launch(executable);
    for (const uint64_t address : {kTensor + 8, kTensor + 4096 + (step * 512)}) drop_tensor(address);
  }
  allocate_tensor();
  std::printf("reported %ld\n", c10::bytes_reported);
}

void drops_a_temporary() {
  CUgraphExec executable = capture_with([](CUgraph graph) {
    allocate_tensor();
    fill_tensor(graph);
    drop_tensor();
  });
  allocate_tensor();
  launch(executable);
}

// Each graph is gone before its input.
void rebuilds_around_a_tensor() {
  for (int step = 0; step < 100; ++step) {
    allocate_tensor();
    CUgraph graph = nullptr;
    CUgraphExec executable = capture_with([&](CUgraph captured) { fill_tensor(graph = captured); });
    succeed("cuGraphDestroy", cuGraphDestroy_params{graph}, [] {});
    launch(executable);
    succeed("cuGraphExecDestroy", cuGraphExecDestroy_params{executable}, [] {});
    drop_tensor();
  }
}

// Its block has come and gone so often that its allocation is skipped.
void drops_a_usual_tensor() {
  launch(two_kernels());
  for (int step = 0; step < 5000; ++step) {
    allocate_tensor();
    drop_tensor();
  }
  allocate_tensor();
  CUgraphExec executable = capture_with(fill_tensor);
  drop_tensor();
  launch(executable);
}

// The node's word pointed at nothing when it was made.
void drops_a_later_tensor() {
  CUgraphExec executable = capture_with(fill_tensor);
  allocate_tensor();
  launch(two_kernels());
  drop_tensor();
  launch(executable);
}

CUgraphExec copy_from(const int* host) {
  return capture_with([&](CUgraph graph) {
    succeed("cuMemcpyHtoDAsync_v2_ptsz", cuMemcpyHtoDAsync_v2_params{kTensor, host, sizeof(int), nullptr},
            [&] { standin::make_node(graph, {}, false); });
  });
}

[[gnu::noinline]] CUgraphExec refill_a_variable() {
  int value = 0;
  CUgraphExec executable = copy_from(&value);
  for (; value < 100; ++value) launch(executable);
  return executable;
}

template <bool LaunchesLate>
void copies_host_memory() {
  CUgraphExec from_stack = refill_a_variable();
  auto values = std::make_unique<std::array<int, 8>>();
  CUgraphExec from_heap = copy_from(&(*values)[4]);
  launch(from_heap);
  values.reset();
  if (!LaunchesLate) return;
  launch(from_stack);
  launch(from_heap);
}

}  // namespace

Scripts memory_scripts() {
  return {{"drops-a-tensor", drops_a_tensor},
          {"rebuilds-around-a-tensor", rebuilds_around_a_tensor},
          {"drops-a-usual-tensor", drops_a_usual_tensor},
          {"drops-a-temporary", drops_a_temporary},
          {"drops-a-later-tensor", drops_a_later_tensor},
          {"copies-live-memory", copies_host_memory<false>},
          {"copies-dead-memory", copies_host_memory<true>}};
}
