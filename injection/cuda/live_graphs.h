// The little that must be known about graphs inside the process: enough to name a handle without following
// it, and to choose how a launch is timed.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "injection/host/locks.h"
#include "recording/node_params.h"

namespace ctrace::injection {

struct LiveExecutable {
  ExecutableId id{};
  bool has_loop = false;
  bool auto_free = false;
  std::vector<Address> leaves_allocated;  // by its own allocation nodes
  std::vector<Address> frees;             // of other graphs' allocations

  // Many before it from the same place were. Set before the program has the handle.
  bool may_be_short_lived = false;

  std::atomic<std::atomic<uint64_t>*> launches_of_site = nullptr;  // where its graph was captured
  std::atomic<uint64_t> updates = 0;
  std::atomic<uint64_t> launches = 0;  // that could have been sampled
  std::atomic<uint64_t> sample_due = 0;
  std::atomic<Nanoseconds> longest_replay = 0;
  std::atomic<Correlation> by_node{};         // its last launch, if that had node-level timing
  std::atomic<Correlation> sample{};          // its last launch, if that was a sample
  std::atomic<Correlation> last_delivered{};  // the last launch of which the engine has given node records
};
using SharedExecutable = std::shared_ptr<LiveExecutable>;

// What one batch of GPU records held about an executable.
struct Delivery {
  Nanoseconds longest_replay = 0;
  Correlation last_by_node{};
};

class LiveGraphs {
 public:
  void add_graph(CUgraph handle, GraphId id);
  void remove_graph(CUgraph handle);
  // 0 if the handle is not a live graph's.
  GraphId find_graph(CUgraph handle);
  void note_node(GraphId graph, const NodeParams& params);

  // `sources` are the instantiated graph and those nested in it.
  SharedExecutable add_executable(CUgraphExec handle, ExecutableId id, InstantiateFlags flags,
                                  std::span<const GraphId> sources);
  // After a whole-graph update, which gives the executable the new graph's allocations.
  void update_executable(CUgraphExec handle, const LiveExecutable& old, GraphId source);
  // Only if the handle still stands for `executable`: another thread may have been given it since.
  void remove_executable(CUgraphExec handle, const SharedExecutable& executable);
  // Null if the handle is not a live executable's.
  SharedExecutable find_executable(CUgraphExec handle);
  // Treats an instrumented copy, which the engine sees launched in place of the executable, as that
  // executable.
  void add_instrumented_copy(CUgraphExec handle, ExecutableId id, const SharedExecutable& executable);
  void remove_instrumented_copy(ExecutableId executable);
  // The id itself, unless it is an instrumented copy's. Those ids are kept permanently, since their records
  // may come late.
  ExecutableId original_of(ExecutableId id);
  void note_delivery(ExecutableId executable, const Delivery& delivery);

 private:
  struct GraphFacts {
    bool has_loop = false;
    std::map<Address, int> allocations;  // allocation nodes less free nodes: a graph may reuse an address
  };

  // Every launch looks its executable up, so threads are spread over many locks.
  struct alignas(64) Shard {
    Mutex<Lock::kLeaf> mutex;
    std::unordered_map<CUgraphExec, SharedExecutable> executables;
  };

  Shard& shard_of(CUgraphExec handle) {
    return shards_[reinterpret_cast<uintptr_t>(handle) % shards_.size()];
  }
  void register_executable(CUgraphExec handle, const SharedExecutable& executable,
                           std::span<const GraphId> sources);

  std::array<Shard, 61> shards_;
  Mutex<Lock::kLeaf> mutex_;  // guards the rest
  std::unordered_map<CUgraph, GraphId> ids_;
  std::unordered_map<GraphId, GraphFacts> facts_;  // only of the graphs that have any
  std::unordered_map<ExecutableId, SharedExecutable> executables_;
  std::unordered_map<ExecutableId, CUgraphExec> instrumented_copies_;  // by their originals
};

}  // namespace ctrace::injection
