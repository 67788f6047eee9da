#include "injection/cuda/live_graphs.h"

#include <algorithm>

namespace ctrace::injection {

void LiveGraphs::register_executable(CUgraphExec handle, const SharedExecutable& executable,
                                     std::span<const GraphId> sources) {
  {
    const std::scoped_lock lock(mutex_);
    std::map<Address, int> balance;
    for (const GraphId source : sources) {
      const auto facts = facts_.find(source);
      if (facts == facts_.end()) continue;
      executable->has_loop |= facts->second.has_loop;
      for (const auto& [address, nodes] : facts->second.allocations) balance[address] += nodes;
    }
    for (const auto& [address, nodes] : balance) {
      if (nodes != 0) (nodes > 0 ? executable->leaves_allocated : executable->frees).push_back(address);
    }
    executables_[executable->id] = executable;
  }
  Shard& shard = shard_of(handle);
  const std::scoped_lock lock(shard.mutex);
  shard.executables[handle] = executable;
}

void LiveGraphs::add_graph(CUgraph handle, GraphId id) {
  const std::scoped_lock lock(mutex_);
  ids_[handle] = id;
}

void LiveGraphs::remove_graph(CUgraph handle) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = ids_.extract(handle)) facts_.erase(entry.mapped());
}

GraphId LiveGraphs::find_graph(CUgraph handle) {
  const std::scoped_lock lock(mutex_);
  const auto entry = ids_.find(handle);
  return entry == ids_.end() ? GraphId{} : entry->second;
}

void LiveGraphs::note_node(GraphId graph, const NodeParams& params) {
  const auto* allocation = std::get_if<AllocationNode>(&params);
  const auto* free = std::get_if<FreeNode>(&params);
  const auto* conditional = std::get_if<ConditionalNode>(&params);
  if (allocation == nullptr && free == nullptr && conditional == nullptr) return;
  const std::scoped_lock lock(mutex_);
  GraphFacts& facts = facts_[graph];
  if (allocation != nullptr) ++facts.allocations[allocation->address];
  if (free != nullptr) --facts.allocations[free->address];
  if (conditional != nullptr) facts.has_loop |= conditional->condition == ConditionalType::kWhile;
}

SharedExecutable LiveGraphs::add_executable(CUgraphExec handle, ExecutableId id, InstantiateFlags flags,
                                            std::span<const GraphId> sources) {
  auto executable = std::make_shared<LiveExecutable>();
  executable->id = id;
  executable->auto_free = (number(flags) & number(InstantiateFlags::kAutoFreeOnLaunch)) != 0;
  register_executable(handle, executable, sources);
  return executable;
}

void LiveGraphs::update_executable(CUgraphExec handle, const LiveExecutable& old, GraphId source) {
  if (old.leaves_allocated.empty() && old.frees.empty()) return;
  const auto executable = std::make_shared<LiveExecutable>();
  executable->id = old.id;
  executable->has_loop = old.has_loop;
  executable->auto_free = old.auto_free;
  executable->launches_of_site = old.launches_of_site.load();
  executable->updates = old.updates.load();
  executable->launches = old.launches.load();
  executable->sample_due = old.sample_due.load();
  executable->by_node = old.by_node.load();
  executable->sample = old.sample.load();
  register_executable(handle, executable, {&source, 1});
}

void LiveGraphs::remove_executable(CUgraphExec handle, const SharedExecutable& executable) {
  {
    const std::scoped_lock lock(mutex_);
    executables_.erase(executable->id);
  }
  Shard& shard = shard_of(handle);
  const std::scoped_lock lock(shard.mutex);
  const auto entry = shard.executables.find(handle);
  if (entry != shard.executables.end() && entry->second == executable) shard.executables.erase(entry);
}

SharedExecutable LiveGraphs::find_executable(CUgraphExec handle) {
  Shard& shard = shard_of(handle);
  const std::scoped_lock lock(shard.mutex);
  const auto entry = shard.executables.find(handle);
  return entry == shard.executables.end() ? nullptr : entry->second;
}

void LiveGraphs::add_instrumented_copy(CUgraphExec handle, ExecutableId id,
                                       const SharedExecutable& executable) {
  {
    const std::scoped_lock lock(mutex_);
    executables_[id] = executable;
    instrumented_copies_[executable->id] = handle;
  }
  Shard& shard = shard_of(handle);
  const std::scoped_lock lock(shard.mutex);
  shard.executables[handle] = executable;
}

void LiveGraphs::remove_instrumented_copy(ExecutableId executable) {
  std::unique_lock lock(mutex_);
  const auto copy = instrumented_copies_.extract(executable);
  if (!copy) return;
  CUgraphExec handle = copy.mapped();
  lock.unlock();
  Shard& shard = shard_of(handle);
  const std::scoped_lock shard_lock(shard.mutex);
  shard.executables.erase(handle);
}

ExecutableId LiveGraphs::original_of(ExecutableId id) {
  const std::scoped_lock lock(mutex_);
  const auto found = executables_.find(id);
  return found == executables_.end() ? id : found->second->id;
}

void LiveGraphs::note_delivery(ExecutableId executable, const Delivery& delivery) {
  const std::scoped_lock lock(mutex_);
  const auto found = executables_.find(executable);
  if (found == executables_.end()) return;
  LiveExecutable& live = *found->second;
  live.longest_replay = std::max(live.longest_replay.load(), delivery.longest_replay);
  live.last_delivered = std::max(live.last_delivered.load(), delivery.last_by_node);
}

}  // namespace ctrace::injection
