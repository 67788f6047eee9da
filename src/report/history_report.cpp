// `history`: replay times over the whole run, including the launches that --max-size has dropped.
#include <fmt/format.h>

#include "analysis/history.h"
#include "analysis/naming.h"
#include "recording/histogram.h"
#include "report/columns.h"
#include "report/reports.h"

namespace ctrace {

namespace {

std::vector<Column> slowest_columns() {
  return {process_column(), graph_column(),
          plain_column("started", Unit::kTime,
                       "When the replay started, counted from the start of the timeline."),
          plain_column("time", Unit::kTime, "GPU time of this replay, which is one of the slowest.")
              .titled("slowest replays"),
          plain_column("ratio", Unit::kRatio, "The replay's time divided by the graph's median.")
              .titled("ratio to median")};
}

std::vector<Column> bucket_columns() {
  return {
      process_column(), graph_column(),
      plain_column("from", Unit::kTime, "The shortest replay time that this bucket of the histogram counts."),
      plain_column("below", Unit::kTime, "The replay time at which the next bucket begins."),
      plain_column("replays", Unit::kCount, "Number of replays in this bucket.")};
}

std::vector<Column> history_columns() {
  return {
      process_column(),
      graph_column(),
      executable_column().shown_if(false),
      plain_column("replays", Unit::kCount,
                   "Number of replays in the whole run, including those that --max-size dropped."),
      explained_column("dropped", Unit::kCount,
                       "Replays whose own records --max-size dropped; they still count in these statistics."),
      explained_column("samples left out", Unit::kCount,
                       "Replays with per-node times, which are not counted because sampling slows them."),
      median_replay_column("median"),
      p99_replay_column(),
      longest_replay_column(),
      total_replay_column()};
}

// The graphs that were built again and again.
Table builds_table(const ReportInput& input) {
  Table table{
      .name = "builds",
      .columns = {
          process_column(),
          plain_column("origin", Unit::kText,
                       "The line of the program that captures a graph again and again.")
              .titled("source line"),
          plain_column("builds", Unit::kCount, "Number of graphs that were captured at this line."),
          plain_column("launches", Unit::kCount, "Number of launches of these graphs, up to the last build."),
          explained_column("total", Unit::kTime, "CPU time spent on all the builds after the first.")
              .titled("rebuild time")}};
  for (const Process& process : input.trace.processes) {
    for (const auto& [first, totals] : process.coverage.build_totals)
      table.rows.push_back({input.process_cell(process), process.origin(totals.origin).text, totals.builds,
                            totals.launches, totals.cost});
  }
  table.sort_by("total");
  return table;
}

}  // namespace

Report history_report(const ReportInput& input) {
  Table slowest{.name = "slowest", .columns = slowest_columns()};
  Table buckets{.name = "histogram", .columns = bucket_columns()};
  Table table{.name = "history", .columns = history_columns()};
  std::map<const Process*, std::map<ExecutableId, History>> histories;
  for (const Process& process : input.trace.processes) histories[&process] = histories_of(process);
  const int64_t base = input.trace.base_time();
  for (const auto& [process, executable] : input.subjects) {
    const auto& [histogram, held, samples] = histories[process][executable->id];
    if (histogram.slowest.empty()) continue;
    const Cell who = input.process_cell(*process);
    const std::string graph = graph_label(*process, executable->graph);
    const Nanoseconds median = percentile_of(histogram, 50);
    table.rows.push_back({who, graph, number(executable->id), histogram.count,
                          histogram.count - std::min(held, histogram.count), cell_if(samples != 0, samples),
                          median, percentile_of(histogram, 99), histogram.slowest.front().duration,
                          histogram.total});
    for (const record::Replay& replay : histogram.slowest)
      slowest.rows.push_back({who, graph, process->identity.epoch - base + replay.start, replay.duration,
                              ratio_of(replay.duration, median)});
    if (input.choice.graph.empty()) continue;
    for (const record::Bucket& bucket : histogram.buckets)
      buckets.rows.push_back(
          {who, graph, bucket_start(bucket.index), bucket_start(bucket.index + 1), bucket.count});
  }
  constexpr size_t kSlowestShown = 8;
  slowest.sort_by("ratio");
  slowest.keep_top(kSlowestShown);
  table.sort_by("total");
  const std::string note =
      table.rows.empty()
          ? "no replay was timed"
          : fmt::format(
                "the median and p99 come from a histogram and are accurate to within 1.6%{}",
                input.choice.graph.empty() ? "; select a graph with --graph to see its histogram" : "");
  Report report{.tables = {std::move(slowest), std::move(buckets), std::move(table)}, .notes = {note}};
  if (Table builds = builds_table(input); !builds.rows.empty())
    report.tables.insert(report.tables.end() - 1, std::move(builds));
  return report;
}

}  // namespace ctrace
