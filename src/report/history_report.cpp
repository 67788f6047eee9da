// `history`: replay times over the whole run, of which --max-size may have left only the newest launches.
#include <fmt/format.h>

#include "analysis/history.h"
#include "analysis/naming.h"
#include "recording/histogram.h"
#include "report/reports.h"

namespace ctrace {

namespace {

// The graphs that were built again and again.
Table builds_table(const ReportInput& input) {
  Table table{.name = "builds",
              .columns = {{"process"},
                          {"origin"},
                          {"builds", Unit::kCount},
                          {"launches", Unit::kCount},
                          {"total", Unit::kTime}}};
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
  Table slowest{
      .name = "slowest",
      .columns = {
          {"process"}, {"graph"}, {"started", Unit::kTime}, {"time", Unit::kTime}, {"ratio", Unit::kRatio}}};
  Table buckets{
      .name = "histogram",
      .columns = {
          {"process"}, {"graph"}, {"from", Unit::kTime}, {"below", Unit::kTime}, {"replays", Unit::kCount}}};
  Table table{.name = "history",
              .columns = {{"process"},
                          {"graph"},
                          {"executable", Unit::kText, "-", false},
                          {"replays", Unit::kCount},
                          {"dropped", Unit::kCount},
                          {"samples left out", Unit::kCount},
                          {"median", Unit::kTime},
                          {"p99", Unit::kTime},
                          {"max", Unit::kTime},
                          {"total", Unit::kTime}}};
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
      table.rows.empty() ? "no replay was timed"
                         : fmt::format("the median and p99 are from a histogram, and right within 1.6%{}",
                                       input.choice.graph.empty() ? "; --graph shows it" : "");
  Report report{.tables = {std::move(slowest), std::move(buckets), std::move(table)}, .notes = {note}};
  if (Table builds = builds_table(input); !builds.rows.empty())
    report.tables.insert(report.tables.end() - 1, std::move(builds));
  return report;
}

}  // namespace ctrace
