#include "tests/wrappers/gpu.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

CUgraphNode CUgraph_st::add(CUgraphNode_st node) {
  return nodes.emplace_back(std::make_unique<CUgraphNode_st>(std::move(node))).get();
}

std::unique_ptr<CUgraph_st> CUgraph_st::clone() const {
  auto copy = std::make_unique<CUgraph_st>();
  std::map<CUgraphNode, CUgraphNode> copies;
  for (const auto& node : nodes) {
    CUgraphNode made = copies[node.get()] = copy->add(*node);
    made->original = node.get();
    if (node->child) made->child = node->child->clone();
  }
  for (const auto& node : copy->nodes) {
    for (auto& [earlier, data] : node->before) earlier = copies.at(earlier);
  }
  return copy;
}

CUgraphNode CUgraph_st::copy_of(CUgraphNode original) const {
  for (const auto& node : nodes) {
    if (node->original == original) return node.get();
    if (CUgraphNode nested = node->child ? node->child->copy_of(original) : nullptr) return nested;
  }
  return nullptr;
}

bool CUgraph_st::take_parameters(const CUgraph_st& newer) {
  return std::ranges::equal(nodes, newer.nodes, [](const auto& own, const auto& other) {
    own->function = other->function;
    own->arguments = other->arguments;
    return own->type == other->type && own->before.size() == other->before.size() &&
           (!own->child || own->child->take_parameters(*other->child));
  });
}

namespace standin {
namespace {

struct Gpu {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> queue;
  std::atomic<CUresult> fault = CUDA_SUCCESS;
  std::atomic<uint64_t> time = 0;

  [[noreturn]] void run() {
    std::unique_lock lock(mutex);
    while (true) {
      if (queue.empty() || time == 0) {
        changed.wait(lock, [&] { return !queue.empty(); });
        time = std::max<uint64_t>(time, std::chrono::steady_clock::now().time_since_epoch().count());
      }
      const std::function<void()> work = std::move(queue.front());
      lock.unlock();
      if (fault == CUDA_SUCCESS) work();
      lock.lock();
      queue.pop_front();
      changed.notify_all();
    }
  }
};

Gpu& gpu() {
  static Gpu* const only = [] {
    auto* made = new Gpu;
    std::thread([made] { made->run(); }).detach();
    return made;
  }();
  return *only;
}

}  // namespace

// NOLINTBEGIN(readability-non-const-parameter): one signature for all
CUfunction kernel_called(const std::string& name) {
  const auto hang = [](uint64_t* cell, uint64_t value) {
    if (*cell == value) std::this_thread::sleep_for(std::chrono::hours(1));
  };
  static auto* const kernels = new std::vector<CUfunc_st>{
      {"cupti_trace_write_time", 1,
       [](uint64_t* cell, uint64_t) { std::atomic_ref<uint64_t>{*cell}.store(gpu().time); }},
      {"cupti_trace_count_replay", 1, [](uint64_t* cell, uint64_t) { ++std::atomic_ref(*cell); }},
      {"mix", 2, [](uint64_t* cell, uint64_t value) { *cell = (*cell * 31) + value; }},
      {"spin", 2, [](uint64_t*, uint64_t value) { gpu().time += 1000 * value; }},
      {"fault", 2,
       [](uint64_t* cell, uint64_t value) {
         if (*cell == value) gpu().fault = CUDA_ERROR_ILLEGAL_ADDRESS;
       }},
      {"await", 2,
       [](uint64_t* cell, uint64_t value) {
         while (std::atomic_ref(*cell) != value) std::this_thread::yield();
       }},
      {"hang", 2, hang},
      {"ncclDevKernel_AllReduce", 2, hang}};
  const auto found = std::ranges::find(*kernels, name, &CUfunc_st::name);
  return found == kernels->end() ? nullptr : &*found;
}
// NOLINTEND(readability-non-const-parameter)

void submit(std::function<void()> work) {
  const std::scoped_lock lock(gpu().mutex);
  gpu().queue.push_back(std::move(work));
  gpu().changed.notify_all();
}

// Depth first, so that a branch runs to its end before another begins.
void run_graph(const CUgraph_st& graph) {
  std::map<CUgraphNode, std::vector<CUgraphNode>> after;
  std::map<CUgraphNode, size_t> waiting;
  std::vector<CUgraphNode> ready;
  for (const auto& node : graph.nodes) {
    for (const auto& [earlier, data] : node->before) after[earlier].push_back(node.get());
    waiting[node.get()] = node->before.size();
    if (node->before.empty()) ready.push_back(node.get());
  }
  while (!ready.empty() && fault() == CUDA_SUCCESS) {
    CUgraphNode node = ready.back();
    ready.pop_back();
    if (node->child) run_graph(*node->child);
    if (node->function != nullptr && node->is_enabled) {
      node->function->run(std::bit_cast<uint64_t*>(node->arguments[0]), node->arguments[1]);
      gpu().time += 1000;
    }
    std::ranges::copy_if(after[node], std::back_inserter(ready),
                         [&](CUgraphNode later) { return --waiting[later] == 0; });
  }
}

CUresult wait_for_gpu() {
  std::unique_lock lock(gpu().mutex);
  gpu().changed.wait(lock, [] { return gpu().queue.empty(); });
  return fault();
}

CUresult fault() { return gpu().fault; }

uint64_t gpu_time() { return gpu().time; }

}  // namespace standin
