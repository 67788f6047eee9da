// The little that must be known about graphs inside the process: enough to name a handle without following
// it, and to choose how a launch is timed.
#pragma once

#include <cuda.h>

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "recording/node_params.h"

namespace ctrace::injection {

struct LiveExecutable {
  ExecutableId id{};
  bool has_loop = false;
  bool auto_free = false;
  std::vector<Address> leaves_allocated;  // by its own allocation nodes
  std::vector<Address> frees;             // of other graphs' allocations

  std::atomic<uint64_t> launches = 0;
  std::atomic<uint64_t> sample_due = 0;
  std::atomic<Nanoseconds> longest_replay = 0;
  std::atomic<Correlation> by_node{};         // its last launch, if that was timed by node
  std::atomic<Correlation> sample{};          // its last launch, if that was a sample
  std::atomic<Correlation> last_delivered{};  // the last launch of which CUPTI has given node records
};
using SharedExecutable = std::shared_ptr<LiveExecutable>;

void add_graph(CUgraph handle, GraphId id);
void remove_graph(CUgraph handle);
// 0 if the handle is not a live graph's.
GraphId find_graph(CUgraph handle);
void note_node(GraphId graph, const NodeParams& params);

// `sources` are the instantiated graph and those nested in it.
void add_executable(CUgraphExec handle, ExecutableId id, InstantiateFlags flags,
                    std::span<const GraphId> sources);
// After a whole-graph update, which gives the executable the new graph's allocations.
void update_executable(CUgraphExec handle, const LiveExecutable& old, GraphId source);
// Only if the handle still stands for `executable`: another thread may have been given it since.
void remove_executable(CUgraphExec handle, const SharedExecutable& executable);
// Null if the handle is not a live executable's.
SharedExecutable find_executable(CUgraphExec handle);
// For the Vulkan layer, whose executables have only an id.
void set_live(ExecutableId executable, bool live);
bool is_live(ExecutableId executable);

// What one of CUPTI's buffers held about an executable.
struct Delivery {
  Nanoseconds longest_replay = 0;
  Correlation last_by_node{};
};
void note_delivery(ExecutableId executable, const Delivery& delivery);

}  // namespace ctrace::injection
