#include "analysis/graph_pools.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/kernel_pointers.h"

namespace ctrace {
namespace {

bool is_device_memory(const Allocation& allocation) {
  return allocation.kind == MemoryKind::kDevice || allocation.kind == MemoryKind::kMapped;
}

uint64_t sequence_of_last_launch(const Process& process) {
  uint64_t last = 0;
  for (const Launch& launch : process.device.launches) last = std::max(last, launch.moment.sequence);
  return last;
}

uint64_t bytes_kept_past(const Allocation& allocation, uint64_t sequence) {
  return !allocation.freed || allocation.freed->sequence > sequence ? allocation.bytes : 0;
}

// torch.compile warms up a function in the pool that it later captures it in. PyTorch's segments are
// multiples of 2 MiB, which distinguishes them from a library's own allocations.
bool is_of_compiled_warm_up(const Process& process, const Allocation& allocation) {
  constexpr uint64_t kSegment = 2U << 20U;
  return allocation.bytes % kSegment == 0 &&
         process.origin(allocation.allocated.origin).is_in_cudagraph_trees;
}

// Indexed by allocation id. Autograd allocates on its own thread, so an allocation on a thread that is not
// capturing is attributed to another thread's capture.
std::unordered_map<uint32_t, GraphId> owners_of_allocations(const Process& process) {
  const std::vector<Capture>& captures = process.built.captures;
  std::unordered_map<uint32_t, GraphId> owners;
  std::vector<const Capture*> open;
  auto next = captures.begin();
  for (const Allocation& allocation : process.memory.allocations.all()) {
    if (!is_device_memory(allocation)) continue;
    const Moment& moment = allocation.allocated;
    for (; next != captures.end() && next->began.sequence < moment.sequence; ++next) open.push_back(&*next);
    std::erase_if(open, [&](const Capture* one) { return one->until < moment.sequence; });
    const auto own =
        std::ranges::find(open, moment.thread, [](const Capture* one) { return one->began.thread; });
    if (own != open.end()) {
      owners[allocation.id] = (*own)->graph;
    } else if (!open.empty() && process.origin(moment.origin).phase == Phase::kBackward) {
      owners[allocation.id] = open.back()->graph;
    } else if (next != captures.end() && is_of_compiled_warm_up(process, allocation)) {
      owners[allocation.id] = next->graph;
    }
  }
  return owners;
}

class Partition {
 public:
  GraphId leader_of(GraphId graph) {
    while (leaders_.try_emplace(graph, graph).first->second != graph)
      graph = leaders_[graph] = leaders_[leaders_[graph]];
    return graph;
  }
  void unite(GraphId a, GraphId b) {
    const GraphId leader = leader_of(b);
    leaders_[leader_of(a)] = leader;
  }
  [[nodiscard]] auto members() const { return leaders_ | std::views::keys; }

 private:
  std::map<GraphId, GraphId> leaders_;
};

// A graph with a pool of its own may still read another's output, and use the workspace that cuBLAS got
// during the first capture.
bool shows_a_shared_pool(const Process& process, const Node& node, const NodePointer& pointer) {
  const auto* kernel = node.as<KernelNode>();
  return kernel != nullptr && pointer.access != Access::kReads &&
         !is_of_a_library(process.strings.raw(kernel->function));
}

Partition sharing_graphs(const Process& process, const std::unordered_map<uint32_t, GraphId>& owners) {
  const auto grown = owners | std::views::values;
  const std::set<GraphId> with_memory(grown.begin(), grown.end());
  Partition partition;
  for (const GraphId id : with_memory) partition.unite(id, id);
  GraphId compiled{};  // torch.compile has one pool
  for (const auto& [id, graph] : process.built.graphs) {
    if (graph.is_torch_compiles) partition.unite(id, compiled = compiled == GraphId{} ? id : compiled);
    for (const SharedNode& node : graph.nodes) {
      for (const NodePointer& pointer : node_pointers(process, *node)) {
        const Allocation* allocation =
            process.memory.allocations.find(pointer.address, node->params_set.sequence);
        const auto owner = allocation == nullptr ? owners.end() : owners.find(allocation->id);
        if (owner == owners.end() || !pointer.is_trusted ||
            (allocation->freed && allocation->freed->sequence <= node->params_set.sequence))
          continue;
        if (shows_a_shared_pool(process, *node, pointer) ||
            (!with_memory.contains(id) && partition.leader_of(id) == id))
          partition.unite(id, owner->second);
      }
    }
  }
  return partition;
}

}  // namespace

std::vector<GraphPool> graph_pools(const Process& process) {
  const std::unordered_map<uint32_t, GraphId> owners = owners_of_allocations(process);
  if (owners.empty()) return {};
  Partition partition = sharing_graphs(process, owners);
  const uint64_t last_launch = sequence_of_last_launch(process);
  std::map<GraphId, GraphPool> by_leader;
  std::unordered_map<GraphId, uint64_t> growth;
  for (const Allocation& allocation : process.memory.allocations.all()) {
    const auto owner = owners.find(allocation.id);
    if (owner == owners.end()) continue;
    GraphPool& pool = by_leader[partition.leader_of(owner->second)];
    growth[owner->second] += allocation.bytes;
    pool.bytes += allocation.bytes;
    pool.held += bytes_kept_past(allocation, last_launch);
  }
  for (const GraphId graph : partition.members())
    by_leader[partition.leader_of(graph)].members.push_back({.graph = graph, .bytes = growth[graph]});
  std::vector<GraphPool> pools;
  pools.reserve(by_leader.size());
  for (auto& [leader, pool] : by_leader) pools.push_back(std::move(pool));
  std::ranges::stable_sort(pools, std::greater(), &GraphPool::bytes);
  return pools;
}

uint64_t memory_at_last_launch(const Process& process) {
  const uint64_t last_launch = sequence_of_last_launch(process);
  uint64_t bytes = 0;
  for (const Allocation& allocation : process.memory.allocations.all())
    bytes += is_device_memory(allocation) ? bytes_kept_past(allocation, last_launch) : 0;
  return bytes;
}

}  // namespace ctrace
