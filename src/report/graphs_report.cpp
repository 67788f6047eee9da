// `summary` and `graphs`: what each executable holds, and what it cost to build, launch and replay.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/units.h"
#include "report/columns.h"
#include "report/reports.h"

namespace ctrace {
namespace {

std::vector<Column> graph_columns(bool has_details) {
  return {
      process_column(),
      graph_column(),
      graph_id_column(),
      executable_column().shown_if(false),
      explained_column(
          "alike", Unit::kCount,
          "Number of near-identical executable graphs, from one source line, that this row combines.")
          .titled("similar graphs"),
      node_count_column(),
      launches_column(),
      median_replay_column("median"),
      p99_replay_column(),
      longest_replay_column(),
      total_replay_column().shown_if(has_details),
      explained_column("host", Unit::kTime, "Median CPU time of the call that launches the graph.")
          .titled("launch call"),
      explained_column("delay", Unit::kTime,
                       "Median time from the start of the launch call until the GPU starts the first node.")
          .titled("launch to start"),
      explained_column("build", Unit::kTime,
                       "CPU time to capture or build the graph, from its creation to its last node."),
      instantiate_column(),
      explained_column("memory", Unit::kBytes,
                       "The most memory that the graph's allocation nodes held at once."),
      explained_column("samples", Unit::kCount,
                       "Number of sampled replays, which are the replays that also have per-node times.")
          .shown_if(has_details),
      explained_column("stretch", Unit::kRatio,
                       "Duration of a replay with per-node times, relative to a replay without them.")
          .titled("sampling slowdown"),
      explained_column("residue", Unit::kTime,
                       "Estimated time that CUPTI adds to every replay once the graph has been sampled.")
          .titled("tracer overhead")
          .shown_if(has_details),
      plain_column("types", Unit::kText, "Number of nodes of each type.").titled("node types")};
}

Cell median_cell(const DurationCounts& durations) {
  return cell_if(durations.count() != 0, durations.percentile(50));
}

Cell slowdown_cell(const ReplayGroup& group) {
  // An executable has one ratio for each part of the recording, so compute its ratio from all replays.
  if (group.executables == 1 && group.by_node.count() != 0 && group.whole.count() != 0)
    return ratio_of(group.by_node.percentile(50), group.whole.percentile(50));
  std::vector<double> slowdowns = group.sampling_slowdowns;
  std::ranges::sort(slowdowns);
  return slowdowns.empty() ? Cell() : slowdowns[slowdowns.size() / 2];
}

Report report_on(const ReportInput& input, const ReplayGroups& groups, const std::string& name) {
  Table table{.name = name, .columns = graph_columns(/*has_details=*/name == "graphs")};
  Report report;
  for (const ReplayGroup& group : groups.sorted()) {
    const ReplayGroup::Busiest& first = group.busiest;
    const DurationCounts& typical = group.typical();
    const auto time = [&](Nanoseconds value) { return cell_if(typical.count() != 0, value); };
    table.rows.push_back({cell_if(group.is_of_one_process, input.process_cell(*first.process)),
                          group.label(),
                          number(first.graph),
                          number(first.executable),
                          cell_if(group.executables > 1, group.executables),
                          first.nodes,
                          group.launches,
                          median_cell(typical),
                          time(typical.percentile(99)),
                          time(typical.max()),
                          time(group.whole.total() + group.by_node.total()),
                          median_cell(group.launch_calls),
                          median_cell(group.launch_to_start),
                          median_cell(group.builds),
                          median_cell(group.instantiations),
                          cell_if(group.memory != 0, group.memory),
                          group.by_node.count(),
                          slowdown_cell(group),
                          cell_if(group.sampling_overhead != 0, group.sampling_overhead),
                          first.types});
    if (report.notes.empty() && group.sampling_overhead != 0 &&
        33 * group.sampling_overhead > typical.percentile(50)) {
      report.notes.push_back(
          fmt::format("sampling adds an estimated {} to every later replay of {}; record with "
                      "--graph-trace=graph to avoid this",
                      duration_text(group.sampling_overhead), group.label()));
    }
  }
  if (table.rows.empty())
    report.notes.emplace_back(
        input.choice.graph.empty()
            ? "no graph was instantiated"
            : "the selected graph was never instantiated or used to update an executable graph");
  report.tables.push_back(std::move(table));
  return report;
}

}  // namespace

Report summary_of_groups(const Trace& trace, const ReplayGroups& groups) {
  Report report = report_on({.trace = trace, .choice = {}, .subjects = {}}, groups, "summary");
  finish_report(report, trace);
  return report;
}

Report summary_report(const ReportInput& input) {
  ReplayGroups groups;
  groups.add(input.subjects);
  return report_on(input, groups, "summary");
}

Report graphs_report(const ReportInput& input) {
  ReplayGroups each(SIZE_MAX);
  each.add(input.subjects);
  return report_on(input, each, "graphs");
}

}  // namespace ctrace
