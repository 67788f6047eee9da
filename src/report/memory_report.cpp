// `memory`: the frameworks' graph pools, and the size, lifetime and peak of graph allocations.
#include <algorithm>
#include <set>

#include "analysis/graph_pools.h"
#include "analysis/naming.h"
#include "report/columns.h"
#include "report/reports.h"

namespace ctrace {
namespace {

std::vector<Column> peak_columns() {
  return {process_column(),
          explained_column("peak", Unit::kBytes,
                           "The most memory that the graphs' allocation nodes held at once."),
          plain_column("held at the end", Unit::kBytes,
                       "Memory from allocation nodes that had not been freed when the recording ended.")};
}

std::vector<Column> allocation_columns() {
  return {process_column(),
          graph_column(),
          node_column(),
          plain_column("bytes", Unit::kBytes, "Size of the allocation.").titled("size"),
          plain_column("times", Unit::kCount, "Number of times that the node allocated its memory.")
              .titled("allocations"),
          plain_column("median life", Unit::kTime, "Median time from the allocation until it was freed.")
              .titled("median lifetime"),
          plain_column("longest life", Unit::kTime, "Longest time from the allocation until it was freed.")
              .titled("longest lifetime"),
          plain_column("freed by", Unit::kText, "The launch or call that freed the most recent allocation."),
          node_source_column()};
}

// The pools that contain a selected graph.
Table pools_table(const ReportInput& input) {
  Table table{
      .name = "pools",
      .columns =
          {process_column(), pool_number_column(),
           plain_column("graphs", Unit::kCount, "Number of graphs that share the pool."),
           explained_column(
               "reserved", Unit::kBytes,
               "Memory that the framework's allocator reserved during captures, to keep for the replays."),
           plain_column("held at the last launch", Unit::kBytes,
                        "Memory that was still in the pool at the process's last graph launch."),
           explained_column("grew most for", Unit::kText,
                            "The graph whose capture added the most memory to the pool.")
               .titled("largest contributor")},
      .follows_top = true};
  std::set<std::pair<const Process*, GraphId>> chosen;
  for (const Subject& subject : input.subjects) chosen.emplace(subject.process, subject.executable->graph);
  for (const Process& process : input.trace.processes) {
    for (size_t number = 0; const GraphPool& pool : graph_pools(process)) {
      ++number;
      const auto is_chosen = [&](GraphId graph) { return chosen.contains({&process, graph}); };
      if (!input.choice.graph.empty() &&
          std::ranges::none_of(pool.members, is_chosen, &GraphPool::Member::graph))
        continue;
      table.rows.push_back(
          {input.process_cell(process), number, pool.members.size(), pool.bytes, pool.held,
           graph_label(process, std::ranges::max(pool.members, {}, &GraphPool::Member::bytes).graph)});
    }
  }
  return table;
}

}  // namespace

Report memory_report(const ReportInput& input) {
  Table peaks{.name = "peaks", .columns = peak_columns()};
  Table table{.name = "allocations", .columns = allocation_columns()};
  std::set<const Executable*> chosen;
  for (const Subject& subject : input.subjects) chosen.insert(subject.executable);
  for (const Process& process : input.trace.processes) {
    std::vector<const GraphMemoryUse*> all;
    std::map<NodeId, std::vector<const GraphMemoryUse*>> by_node;
    uint64_t left = 0;
    for (const GraphMemoryUse& use : process.memory.graph_memory) {
      if (!chosen.contains(process.executable(process.device.launches[use.launch].executable))) continue;
      all.push_back(&use);
      by_node[use.node].push_back(&use);
      left += use.until ? 0 : use.bytes;
    }
    if (!all.empty()) peaks.rows.push_back({input.process_cell(process), peak_bytes(all), left});
    for (const auto& [id, uses] : by_node) {
      std::vector<Nanoseconds> lives;
      for (const GraphMemoryUse* use : uses) {
        if (use->until) lives.push_back(*use->until - use->from);
      }
      const Distribution life = distribution_of(std::move(lives));
      const GraphMemoryUse& last = *uses.back();
      const Launch& launch = process.device.launches[last.launch];
      const SharedNode* node = find_node(process.built.graphs, id);
      const std::string& origin = process.origin(node == nullptr ? OriginId{} : (*node)->created.origin).text;
      std::string freed_by =
          last.released ? call_name(process, *last.released) + at_place(process, *last.released) : "nothing";
      if (last.released && last.released->sequence == launch.moment.sequence) freed_by = "its own launch";
      table.rows.push_back({input.process_cell(process),
                            graph_label(process, process.executable(launch.executable)->graph), node_text(id),
                            last.bytes, uses.size(), cell_if(life.count != 0, life.median),
                            cell_if(life.count != 0, life.max), freed_by, cell_if(!origin.empty(), origin)});
    }
  }
  table.sort_by("bytes");
  Report report{.tables = {pools_table(input), std::move(peaks), std::move(table)}};
  if (!report.tables.back().rows.empty())
    report.notes.emplace_back(
        "allocation nodes are not timed, so a lifetime runs from the start of the replay that allocates the "
        "memory to the end of the replay that frees it");
  if (report.tables.front().rows.empty() && report.tables.back().rows.empty())
    report.notes.emplace_back(
        "no memory was reserved during a capture, and no replay ran an allocation node");
  return report;
}

}  // namespace ctrace
