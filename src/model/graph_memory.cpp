#include <algorithm>
#include <map>
#include <set>

#include "model/load_stages.h"

namespace ctrace {
namespace {

bool is_memory_node(const Layout::Slot& slot) {
  return slot.node->as<AllocationNode>() != nullptr || slot.node->as<FreeNode>() != nullptr;
}

class GraphMemory {
 public:
  explicit GraphMemory(Process& process) : process_(process) {
    for (const auto& [id, executable] : process.built.executables) {
      if (std::ranges::none_of(executable.layout.slots, is_memory_node)) continue;
      const Precedence precedence = precedence_of(executable.layout);
      for (const uint32_t slot : precedence.order) {
        if (is_memory_node(executable.layout.slots[slot])) memory_slots_[id].push_back(slot);
      }
    }
  }

  // CUPTI does not time these nodes, so memory counts as held from a launch's start to its end.
  void launch(uint32_t index) {
    const Launch& launch = process_.device.launches[index];
    const auto slots = memory_slots_.find(launch.executable);
    if (!launch.succeeded() || slots == memory_slots_.end()) return;
    const bool timed = launch.timing != Timing::kNothing;
    const Nanoseconds start = timed ? launch.start : launch.moment.time;
    for (const uint32_t slot : slots->second) {
      const SharedNode node =
          process_.executable(launch.executable)->state_at(slot, launch.moment.sequence).node;
      if (const auto* free = node->as<FreeNode>())
        release(free->address, launch.moment, timed ? launch.end() : start);
      if (const auto* allocation = node->as<AllocationNode>()) {
        release(allocation->address, launch.moment, start);  // freed automatically on relaunch
        held_[allocation->address] = process_.memory.graph_memory.size();
        process_.memory.graph_memory.push_back({.node = node->id,
                                                .address = allocation->address,
                                                .bytes = allocation->bytes,
                                                .launch = index,
                                                .from = start,
                                                .until = {},
                                                .released = {}});
      }
    }
  }

  void release(Address address, const Moment& by, Nanoseconds time) {
    const auto held = held_.extract(address);
    if (!held) return;
    GraphMemoryUse& use = process_.memory.graph_memory[held.mapped()];
    const Launch& maker = process_.device.launches[use.launch];
    // A free in stream order may be called long before the launch has run.
    use.until = std::max(time, maker.timing == Timing::kNothing ? use.from : maker.end());
    use.released = by;
  }

 private:
  Process& process_;
  std::map<ExecutableId, std::vector<uint32_t>> memory_slots_;  // in running order
  std::map<Address, size_t> held_;
};

}  // namespace

void follow_graph_memory(Process& process) {
  GraphMemory memory(process);
  uint32_t next = 0;
  const auto launch_until = [&](uint64_t sequence) {
    for (; next < process.device.launches.size() && !process.device.launches[next].from_device &&
           process.device.launches[next].moment.sequence < sequence;
         ++next)
      memory.launch(next);
  };
  for (const Change& change : process.host.changes) {
    const auto* freed = std::get_if<record::Freed>(&change.record);
    if (freed == nullptr) continue;
    launch_until(change.moment.sequence);
    memory.release(freed->address, change.moment, change.moment.time);
  }
  launch_until(kAtTheEnd);
}

// CUPTI does not time allocation nodes, so two with one address both seem held for the whole replay. They
// count once.
uint64_t peak_bytes(std::span<const GraphMemoryUse* const> uses) {
  std::vector<std::tuple<Nanoseconds, bool, const GraphMemoryUse*>> steps;  // true: it is allocated
  for (const GraphMemoryUse* use : uses) {
    steps.emplace_back(use->from, true, use);
    if (use->until) steps.emplace_back(std::max(*use->until, use->from + 1), false, use);
  }
  std::ranges::sort(steps);
  std::map<Address, std::multiset<uint64_t>> sizes;
  uint64_t held = 0;
  uint64_t peak = 0;
  for (const auto& [time, allocated, use] : steps) {
    std::multiset<uint64_t>& here = sizes[use->address];
    held -= here.empty() ? 0 : *here.rbegin();
    if (allocated) {
      here.insert(use->bytes);
    } else {
      here.extract(use->bytes);
    }
    held += here.empty() ? 0 : *here.rbegin();
    peak = std::max(peak, held);
  }
  return peak;
}

}  // namespace ctrace
