#include "injection/live_graphs.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <unordered_map>

#include "injection/graph_memory.h"
#include "injection/guest.h"
#include "injection/turns.h"

namespace ctrace::injection {
namespace {

struct GraphFacts {
  bool has_loop = false;
  std::map<Address, int> allocations;  // allocation nodes less free nodes: a graph may reuse an address
};

struct Graphs {
  std::mutex mutex;
  std::unordered_map<CUgraph, GraphId> ids;
  std::unordered_map<GraphId, GraphFacts> facts;  // only of the graphs that have any
  std::unordered_map<ExecutableId, SharedExecutable> executables;
};

// Every launch looks its executable up, so threads are spread over many locks.
struct alignas(64) ExecutableShard {
  std::mutex mutex;
  std::unordered_map<CUgraphExec, SharedExecutable> executables;
};

ExecutableShard& shard_of(CUgraphExec handle) {
  auto& shards = immortal<std::array<ExecutableShard, 61>>();
  return shards[reinterpret_cast<uintptr_t>(handle) % shards.size()];
}

void register_executable(CUgraphExec handle, const SharedExecutable& executable,
                         std::span<const GraphId> sources) {
  {
    auto& graphs = immortal<Graphs>();
    const std::scoped_lock lock(graphs.mutex);
    std::map<Address, int> balance;
    for (const GraphId source : sources) {
      const auto facts = graphs.facts.find(source);
      if (facts == graphs.facts.end()) continue;
      executable->has_loop |= facts->second.has_loop;
      for (const auto& [address, nodes] : facts->second.allocations) balance[address] += nodes;
    }
    for (const auto& [address, nodes] : balance) {
      if (nodes != 0) (nodes > 0 ? executable->leaves_allocated : executable->frees).push_back(address);
    }
    graphs.executables[executable->id] = executable;
  }
  ExecutableShard& shard = shard_of(handle);
  const std::scoped_lock lock(shard.mutex);
  shard.executables[handle] = executable;
}

}  // namespace

void add_graph(CUgraph handle, GraphId id) {
  auto& graphs = immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  graphs.ids[handle] = id;
}

void remove_graph(CUgraph handle) {
  auto& graphs = immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  if (const auto entry = graphs.ids.extract(handle)) graphs.facts.erase(entry.mapped());
}

GraphId find_graph(CUgraph handle) {
  auto& graphs = immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  const auto entry = graphs.ids.find(handle);
  return entry == graphs.ids.end() ? GraphId{} : entry->second;
}

void note_node(GraphId graph, const NodeParams& params) {
  const auto* allocation = std::get_if<AllocationNode>(&params);
  const auto* free = std::get_if<FreeNode>(&params);
  const auto* conditional = std::get_if<ConditionalNode>(&params);
  if (allocation == nullptr && free == nullptr && conditional == nullptr) return;
  if (conditional != nullptr) require_turns();
  // The driver hands out an address again only when nothing holds it, as after a device reset.
  if (allocation != nullptr) note_free(allocation->address);
  auto& graphs = immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  GraphFacts& facts = graphs.facts[graph];
  if (allocation != nullptr) ++facts.allocations[allocation->address];
  if (free != nullptr) --facts.allocations[free->address];
  if (conditional != nullptr) facts.has_loop |= conditional->condition == ConditionalType::kWhile;
}

void add_executable(CUgraphExec handle, ExecutableId id, InstantiateFlags flags,
                    std::span<const GraphId> sources) {
  const auto executable = std::make_shared<LiveExecutable>();
  executable->id = id;
  executable->auto_free = (number(flags) & number(InstantiateFlags::kAutoFreeOnLaunch)) != 0;
  register_executable(handle, executable, sources);
}

void update_executable(CUgraphExec handle, const LiveExecutable& old, GraphId source) {
  if (old.leaves_allocated.empty() && old.frees.empty()) return;
  const auto executable = std::make_shared<LiveExecutable>();
  executable->id = old.id;
  executable->has_loop = old.has_loop;
  executable->auto_free = old.auto_free;
  executable->launches = old.launches.load();
  executable->sample_due = old.sample_due.load();
  executable->by_node = old.by_node.load();
  executable->sample = old.sample.load();
  register_executable(handle, executable, {&source, 1});
}

void remove_executable(CUgraphExec handle, const SharedExecutable& executable) {
  set_live(executable->id, false);
  ExecutableShard& shard = shard_of(handle);
  const std::scoped_lock lock(shard.mutex);
  const auto entry = shard.executables.find(handle);
  if (entry != shard.executables.end() && entry->second == executable) shard.executables.erase(entry);
}

SharedExecutable find_executable(CUgraphExec handle) {
  ExecutableShard& shard = shard_of(handle);
  const std::scoped_lock lock(shard.mutex);
  const auto entry = shard.executables.find(handle);
  return entry == shard.executables.end() ? nullptr : entry->second;
}

void set_live(ExecutableId executable, bool live) {
  auto& graphs = immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  if (live) {
    graphs.executables[executable] = std::make_shared<LiveExecutable>();
  } else {
    graphs.executables.erase(executable);
  }
}

bool is_live(ExecutableId executable) {
  auto& graphs = immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  return graphs.executables.contains(executable);
}

void note_delivery(ExecutableId executable, const Delivery& delivery) {
  auto& graphs = immortal<Graphs>();
  const std::scoped_lock lock(graphs.mutex);
  const auto found = graphs.executables.find(executable);
  if (found == graphs.executables.end()) return;
  LiveExecutable& live = *found->second;
  live.longest_replay = std::max(live.longest_replay.load(), delivery.longest_replay);
  live.last_delivered = std::max(live.last_delivered.load(), delivery.last_by_node);
}

}  // namespace ctrace::injection
