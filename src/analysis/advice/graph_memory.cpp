// unused-graph and separate-pools: memory that graphs hold unnecessarily.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/advice/advisor.h"
#include "analysis/graph_costs.h"
#include "analysis/graph_pools.h"
#include "analysis/naming.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

std::string labels_of(const Process& process, const std::vector<GraphId>& graphs) {
  constexpr size_t kMostLabels = 4;
  std::vector<std::string> labels;
  for (const GraphId graph : graphs | std::views::take(kMostLabels))
    labels.push_back(graph_label(process, graph));
  if (graphs.size() > labels.size())
    labels.push_back(fmt::format("and {} more", graphs.size() - labels.size()));
  return fmt::to_string(fmt::join(labels, "; "));
}

struct PoolReplay {
  const GpuRequest* request;
  const GraphPool* pool;
};

// Sorted by start time. Empty if any replay has no time, since that replay could have overlapped any other.
std::vector<PoolReplay> replays_in(const Advisor& advisor, const std::vector<GraphPool>& pools) {
  std::unordered_map<GraphId, const GraphPool*> pool_of;
  for (const GraphPool& pool : pools) {
    for (const GraphPool::Member& member : pool.members) pool_of[member.graph] = &pool;
  }
  std::vector<PoolReplay> replays;
  for (const GpuRequest& request : advisor.steps.requests()) {
    const Executable* executable =
        request.launch == nullptr ? nullptr : advisor.process.executable(request.launch->executable);
    const auto pool = pool_of.find(executable == nullptr ? GraphId{} : executable->graph);
    if (pool == pool_of.end()) continue;
    if (request.launch->timing == Timing::kNothing) return {};
    replays.push_back({.request = &request, .pool = pool->second});
  }
  std::ranges::stable_sort(replays, {}, [](const PoolReplay& replay) { return replay.request->start; });
  return replays;
}

// Replays are sure not to overlap only if they are on the same stream, so pools are grouped by stream. A pool
// that is used on several streams, or that ever overlapped another, is in no group.
std::vector<std::vector<const GraphPool*>> pools_kept_apart(const std::vector<PoolReplay>& replays) {
  std::map<const GraphPool*, std::set<std::pair<uint32_t, uint32_t>>> streams;
  std::set<const GraphPool*> overlapped;
  std::map<uint32_t, const PoolReplay*> ending_last;  // on each device
  for (const PoolReplay& replay : replays) {
    streams[replay.pool].emplace(replay.request->device, replay.request->stream);
    const PoolReplay*& last = ending_last[replay.request->device];
    if (last != nullptr && last->pool != replay.pool && last->request->end > replay.request->start &&
        last->request->stream != replay.request->stream)
      overlapped.insert({last->pool, replay.pool});
    if (last == nullptr || replay.request->end > last->request->end) last = &replay;
  }
  std::map<std::pair<uint32_t, uint32_t>, std::vector<const GraphPool*>> by_stream;
  for (const auto& [pool, used] : streams) {
    if (used.size() == 1 && !overlapped.contains(pool)) by_stream[*used.begin()].push_back(pool);
  }
  const auto groups = by_stream | std::views::values;
  return {groups.begin(), groups.end()};
}

// For each kind of step that replays several of the graphs, their order.
std::vector<std::vector<GraphId>> orders_of_replay(const Advisor& advisor,
                                                   const std::vector<GraphId>& graphs) {
  std::vector<std::vector<GraphId>> orders;
  for (const StepKind& kind : advisor.kinds) {
    std::vector<GraphId> order;
    for (const Executable* executable : kind.executables) {
      if (std::ranges::binary_search(graphs, executable->graph)) order.push_back(executable->graph);
    }
    if (order.size() > 1) orders.push_back(std::move(order));
  }
  return orders;
}

void add_pool_advice(Advisor& advisor, const std::vector<const GraphPool*>& pools) {
  constexpr uint64_t kLeastBytes = 32U << 20U;
  constexpr uint64_t kLeastPart = 10;
  uint64_t sum = 0;
  std::vector<GraphId> graphs;
  for (const GraphPool* pool : pools) {
    sum += pool->held;
    for (const GraphPool::Member& member : pool->members) graphs.push_back(member.graph);
  }
  std::ranges::sort(graphs);
  const GraphPool& largest = **std::ranges::max_element(pools, {}, &GraphPool::held);
  const uint64_t gain = sum - largest.held;
  if (gain < std::max(kLeastBytes, sum / kLeastPart)) return;
  Advice& advice = advisor.add("separate-pools", advisor.origin_of(largest.members.front().graph).frame);
  advice.memory_gain = gain;
  advice.message =
      fmt::format("{} that never run at the same time hold {} in {}", count_text(graphs.size(), "graph"),
                  size_text(sum), count_text(pools.size(), "pool"));
  advice.note("the graphs: " + labels_of(advisor.process, graphs));
  advice.note(
      fmt::format("all their replays ran on one stream; a shared pool would need the largest pool's {}, plus "
                  "the other graphs' outputs",
                  size_text(largest.held)));
  advice.note(
      "sharing a pool corrupts results unless two conditions hold; check both in your code, since a "
      "recording cannot prove them:");
  advice.note("first, no two of these graphs ever run at the same time");
  advice.note(
      "second, they are replayed in the order of their capture, or each graph's outputs are used or copied "
      "before another graph is replayed");
  const std::vector<std::vector<GraphId>> orders = orders_of_replay(advisor, graphs);
  if (!std::ranges::all_of(orders, std::ranges::is_sorted))
    advice.note("in this run, some steps replay the graphs in a different order than they were captured in");
  advice.change =
      std::string(advisor.remedies.pools) +
      (orders.empty() ? "; capture the largest graph first, so that the others fit into its memory"
                      : "; capture the graphs in the order in which a step replays them");
}

}  // namespace

void advise_on_unused_graphs(Advisor& advisor) {
  const Process& process = advisor.process;
  const std::map<ExecutableId, GraphUse> unused = unused_executables(advisor.steps);
  std::set<GraphId> used;
  for (const auto& [id, executable] : process.built.executables) {
    if (!unused.contains(id)) used.insert(executable.graph);
  }
  std::map<std::string, std::vector<const Executable*>> by_line;
  for (const auto& [id, use] : unused) {
    const Executable* executable = process.executable(id);
    if (!used.contains(executable->graph))
      by_line[advisor.origin_of(executable->graph).text].push_back(executable);
  }
  for (const auto& [line, executables] : by_line) {
    Advice& advice = advisor.add("unused-graph", advisor.origin_of(executables.front()->graph).frame);
    std::set<GraphId> graphs;
    for (const Executable* executable : executables) {
      if (graphs.insert(executable->graph).second)
        advice.start_gain += static_cast<double>(build_time(process, *executable).value_or(0));
      advice.start_gain += static_cast<double>(instantiation_time(process, *executable).value_or(0));
    }
    for (const GraphPool& pool : advisor.pools) {
      if (std::ranges::all_of(pool.members,
                              [&](const GraphPool::Member& member) { return graphs.contains(member.graph); }))
        advice.memory_gain += pool.held;
    }
    advice.message = count_text(graphs.size(), "graph is", "graphs are") + " built, but no step launches " +
                     (graphs.size() == 1 ? "it" : "them");
    advice.note(labels_of(process, {graphs.begin(), graphs.end()}));
    advice.change =
        "if this run's inputs are typical, skip these captures, or capture each graph when it is first "
        "needed";
  }
}

void advise_on_pools(Advisor& advisor) {
  const Process& process = advisor.process;
  std::vector<GraphPool> pools = advisor.pools;
  // torch.compile chooses its pool itself.
  std::erase_if(pools, [&](const GraphPool& pool) {
    return pool.held == 0 || std::ranges::any_of(pool.members, [&](const GraphPool::Member& member) {
             const auto graph = process.built.graphs.find(member.graph);
             return graph == process.built.graphs.end() || graph->second.is_torch_compiles;
           });
  });
  for (const std::vector<const GraphPool*>& group : pools_kept_apart(replays_in(advisor, pools)))
    add_pool_advice(advisor, group);
}

}  // namespace ctrace
