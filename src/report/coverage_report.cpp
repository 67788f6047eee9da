// `coverage`: how much of the work is in graphs, and what each graph costs.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/graph_costs.h"
#include "analysis/graph_pools.h"
#include "analysis/naming.h"
#include "analysis/steps/coverage.h"
#include "analysis/steps/step_kinds.h"
#include "analysis/units.h"
#include "report/columns.h"
#include "report/light_notes.h"
#include "report/reports.h"
#include "report/step_notes.h"

namespace ctrace {
namespace {

Column graph_share_column(const Trace& trace) {
  return explained_column("graph time share", Unit::kShare,
                          "Share of the GPU time that is spent in graphs; the rest is eager work, launched "
                          "outside graphs.")
      .absent_as(absent_if_eager(trace));
}

std::vector<Column> process_columns(const Trace& trace) {
  return {
      process_column(),
      plain_column("steps", Unit::kCount, "Number of iterations of the program's loop after the warm-up."),
      explained_column("graph steps", Unit::kCount,
                       "Number of steps (iterations of the program's loop) that launch at least one graph."),
      warm_up_steps_column(),
      graph_share_column(trace),
      explained_column("pool", Unit::kBytes,
                       "Memory that the framework's allocator held for graphs at the last launch.")
          .titled("pool memory")};
}

std::vector<Column> kind_columns(const Trace& trace) {
  return {
      process_column(),
      step_kind_column("The graphs that these steps launch, or \"eager\" if they launch none."),
      plain_column("steps", Unit::kCount, "Number of steps of this kind."),
      plain_column("median", Unit::kTime, "Median duration of a step of this kind."),
      plain_column("p99", Unit::kTime, "99th percentile of the duration of a step of this kind."),
      explained_column("wall time share", Unit::kShare,
                       "Share of the time of all steps that goes to steps of this kind."),
      explained_column("idle share", Unit::kShare, "Share of these steps' time in which the GPU ran nothing.")
          .absent_as(absent_if_eager(trace)),
      graph_share_column(trace)};
}

std::vector<Column> cost_columns() {
  return {
      process_column(),
      graph_column(),
      graph_id_column(),
      node_count_column(),
      launches_column(),
      plain_column("unused", Unit::kText,
                   "Says if the graph was never launched, or was launched only in the warm-up.")
          .absent_as(""),
      plain_column("capture", Unit::kTime,
                   "CPU time to capture or build the graph, from its creation to its last node."),
      instantiate_column(),
      explained_column(
          "updates per launch", Unit::kMean,
          "Average number of calls that updated the executable graph or one of its nodes, for each launch."),
      plain_column("update time per launch", Unit::kTime,
                   "Average CPU time spent updating the executable graph, for each launch."),
      pool_number_column(),
      explained_column("pool", Unit::kBytes,
                       "Memory that the framework's allocator added to the pool during this graph's capture.")
          .titled("pool growth"),
      explained_column(
          "driver memory", Unit::kBytes,
          "GPU memory that instantiation took; the driver takes it in 2 MiB blocks that graphs share.")};
}

void add_kinds(Table& table, const Cell& process, const Steps& steps, std::span<const StepKind> kinds,
               double whole) {
  for (const StepKind& kind : kinds) {
    const GraphCoverage coverage(steps, kind.steps);
    table.rows.push_back({process, kind.name, kind.steps.size(), kind.times.median, kind.times.p99,
                          ratio_of(kind.total, whole),
                          cell_if(!coverage.lacks_eager_times, ratio_of(kind.idle, kind.total)),
                          share_cell(coverage)});
  }
}

const char* use_text(GraphUse use) {
  return use == GraphUse::kNeverLaunched ? "never launched" : "only in warm-up";
}

struct UpdateSum {
  size_t count = 0;
  double time = 0;
};

// Returns the memory in pools.
uint64_t add_graphs(Table& table, const ReportInput& input, const Steps& steps) {
  const Process& process = steps.process();
  std::unordered_map<ExecutableId, UpdateSum> updates;
  for (const UpdateCall& update : update_calls(process)) {
    if (!process.covers(update.call->start, update.call->start)) continue;
    ++updates[update.executable].count;
    updates[update.executable].time += static_cast<double>(update.call->net_duration());
  }
  std::unordered_map<GraphId, std::pair<size_t, uint64_t>> in_pools;
  uint64_t held = 0;
  for (size_t number = 1; const GraphPool& pool : graph_pools(process)) {
    for (const GraphPool::Member& member : pool.members) in_pools[member.graph] = {number, member.bytes};
    held += pool.held;
    ++number;
  }
  const std::map<ExecutableId, GraphUse> unused = unused_executables(steps);
  for (const Subject& subject : input.subjects) {
    if (subject.process != &process) continue;
    const Executable& executable = *subject.executable;
    const size_t launches = replay_times(process, executable.launches).launches;
    const UpdateSum& sum = updates[executable.id];
    const bool is_updated = sum.count != 0 && launches != 0;
    const auto use = unused.find(executable.id);
    const auto pool = in_pools.extract(executable.graph);
    const auto known = [](auto amount) { return amount ? Cell(*amount) : Cell(); };
    table.rows.push_back(
        {input.process_cell(process), graph_label(process, executable.graph), number(executable.graph),
         executable.layout.slots.size(), launches, use == unused.end() ? Cell() : use_text(use->second),
         known(build_time(process, executable)), known(instantiation_time(process, executable)),
         cell_if(is_updated, ratio_of(sum.count, launches)),
         is_updated ? time_cell(sum.time / static_cast<double>(launches)) : Cell(),
         pool ? Cell(pool.mapped().first) : Cell(), pool ? Cell(pool.mapped().second) : Cell(),
         known(driver_memory(process, executable))});
  }
  return held;
}

}  // namespace

Report coverage_report(const ReportInput& input) {
  require_range(input.trace, input.choice.step);
  Table processes{.name = "processes", .columns = process_columns(input.trace)};
  Table kinds{.name = "kinds", .columns = kind_columns(input.trace)};
  Table graphs{.name = "graphs", .columns = cost_columns()};
  GraphCoverage all;
  uint64_t in_pools = 0;
  for (const Process& process : input.trace.processes) {
    const Steps steps(process, input.choice.step);
    const uint64_t pool = add_graphs(graphs, input, steps);
    if (steps.requests().empty()) continue;
    const std::vector<StepKind> own_kinds = kinds_of(steps);
    const GraphCoverage own(steps, own_kinds);
    all += own;
    in_pools += pool;
    const bool found = own.steps != 0;
    processes.rows.push_back({input.process_cell(process), cell_if(found, own.steps),
                              cell_if(found, own.graph_steps), cell_if(found, own.warm_up), share_cell(own),
                              pool});
    add_kinds(kinds, input.process_cell(process), steps, own_kinds, own.step_time);
  }
  constexpr size_t kUnused = 5;
  std::ranges::stable_partition(graphs.rows, [](const auto& row) { return !row[kUnused].is_absent(); });
  Report report{.tables = {std::move(processes), std::move(kinds), std::move(graphs)}};
  report.totals = {{"steps", cell_if(all.steps != 0, all.steps)},
                   {"graph steps", cell_if(all.steps != 0, all.graph_steps)},
                   {"warm-up steps", cell_if(all.steps != 0, all.warm_up)},
                   {"graph time share", share_cell(all)},
                   {"pool bytes", in_pools}};
  if (all.steps == 0) report.notes.push_back(no_steps_note());
  note_untimed_work(report, input.trace);
  if (all.untimed_launches != 0)
    report.notes.push_back(fmt::format("the shares leave out {} for which no GPU time was recorded",
                                       count_text(all.untimed_launches, "launch", "launches")));
  return report;
}

}  // namespace ctrace
