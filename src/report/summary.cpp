#include "report/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/units.h"
#include "report/findings.h"
#include "report/reports.h"
#include "report/step_notes.h"
#include "report/text.h"

namespace ctrace {
namespace {

constexpr size_t kMostRows = 8;

std::string process_text(const Process& process) {
  return printable(fmt::format("{} (pid {})", process.name(), process.identity.info.pid));
}

std::string heading(const Trace& trace) {
  std::set<std::string> gpus;
  std::set<std::tuple<std::string, std::string, uint32_t>> pids;
  for (const Process& process : trace.processes) {
    pids.emplace(process.identity.info.run, process.identity.info.host, process.identity.info.pid);
    for (const auto& [index, name] : process.device.devices) gpus.insert(name);
  }
  std::string text = trace.is_one_process() ? process_text(trace.processes.front())
                                            : count_text(pids.size(), "process", "processes");
  if (!gpus.empty()) text += printable(fmt::format(" on {}", fmt::join(gpus, ", ")));
  const Process& first = trace.processes.front();
  if (first.identity.cuda)
    text += first.is_light() ? ", light engine" : printable(", CUPTI " + first.identity.cuda->cupti_version);
  if (first.identity.vulkan) text += printable(", Vulkan " + first.identity.vulkan->api_version);
  if (first.was_traced()) text += printable(", graph trace " + first.graph_trace());
  if (first.identity.cuda && first.identity.cuda->locate != 0)
    text += ", with the marks of --locate in its times";
  return text + "\n";
}

std::string totals(const Trace& trace) {
  uint64_t graphs = 0;
  uint64_t nodes = 0;
  uint64_t executables = 0;
  uint64_t launches = 0;
  uint64_t by_node = 0;
  uint64_t eager = 0;
  uint64_t untimed = 0;
  for (const Process& process : trace.processes) {
    for (const auto& [id, graph] : process.built.graphs) {
      if (graph.parent == NodeId{}) ++graphs;
      nodes += graph.nodes.size();
    }
    graphs += process.built.rebuilds.size();
    for (const Rebuild& rebuild : process.built.rebuilds) nodes += rebuild.nodes;
    executables += process.built.executables.size();
    launches += static_cast<uint64_t>(std::ranges::count_if(process.device.launches, &Launch::succeeded));
    by_node +=
        static_cast<uint64_t>(std::ranges::count(process.device.launches, Timing::kByNode, &Launch::timing));
    eager += static_cast<uint64_t>(std::ranges::count(process.device.work, false, &Work::replayed));
    untimed += process.device.untimed_work.size();
  }
  return fmt::format("  {}, {}, {}, {} ({} timed by node), {}{}\n", count_text(graphs, "graph"),
                     count_text(nodes, "node"), count_text(executables, "executable"),
                     count_text(launches, "launch", "launches"), count_text(by_node),
                     count_text(eager + untimed, "eager operation"), untimed == 0 ? "" : " (not measured)");
}

std::string replay_table(const Trace& trace) {
  constexpr auto kShown = std::to_array<std::string_view>(
      {"process", "graph", "alike", "nodes", "launches", "median", "p99", "max"});
  Table table = std::move(make_report("summary", trace, {}).tables.front());
  if (table.rows.empty()) return "";
  for (Column& column : table.columns)
    column.in_text = std::ranges::find(kShown, column.name) != kShown.end();
  table.keep_top(kMostRows);
  return "\n" + table_text(table, "  ") + "\n";
}

std::string steps_line(const Trace& trace) {
  GraphCoverage all;
  for (const Process& process : trace.processes) {
    const Steps steps(process, "");
    all += GraphCoverage(steps, kinds_of(steps));
  }
  return all.steps == 0 ? "" : "  " + coverage_headline(all) + "\n";
}

}  // namespace

std::string coverage_text(const Trace& trace) {
  const int64_t base = trace.base_time();
  Period kept = kNoPeriod;
  Nanoseconds end = 0;
  size_t windows = 0;
  uint64_t evicted = 0;
  for (const Process& process : trace.processes) {
    const Nanoseconds offset = process.identity.epoch - base;
    end = std::max(end, offset + process.coverage.last_time);
    evicted += process.coverage.evicted_bytes;
    windows = std::max(windows, process.coverage.windowed ? process.coverage.periods.size() : 0);
    if (process.coverage.periods.empty()) continue;
    kept.extend({.start = offset + process.coverage.periods.front().start,
                 .end = offset + process.coverage.periods.back().end});
  }
  if (trace.has_all_launches()) return "covers the whole run, of " + duration_text(end);
  if (kept.start == kNever)
    return "covers construction and failures only: no window was open in " + duration_text(end);
  return fmt::format(
      "covers launches from {} to {} of a run of {}{}{}", duration_text(kept.start), duration_text(kept.end),
      duration_text(end), windows == 0 ? "" : ", in " + count_text(windows, "window"),
      evicted == 0
          ? ""
          : "; --max-size dropped " + size_text(evicted) + " of older ones, which --report history sums up");
}

std::string losses_text(const Trace& trace) {
  std::string text;
  std::map<Counter, uint64_t> counters;
  std::set<std::string> notices;
  size_t unended = 0;
  for (const Process& process : trace.processes) {
    if (!process.status.ended && unended++ < kMostRows) {
      text +=
          fmt::format("  {} {}\n", process_text(process),
                      process.status.running ? "is still running"
                                             : "was cut short: the recording holds what had been flushed");
    }
    notices.insert(process.status.notices.begin(), process.status.notices.end());
    for (const auto& [counter, amount] : process.status.counters) counters[counter] += amount;
  }
  if (trace.has_several_hosts())
    notices.insert("times on different hosts agree only as well as their system clocks do");
  if (unended > kMostRows)
    text += fmt::format("  and {} did not end either\n", count_text(unended - kMostRows, "other"));
  for (const std::string& notice : notices | std::views::take(kMostRows))
    text += fmt::format("  note: {}\n", printable(notice));
  if (notices.size() > kMostRows)
    text += fmt::format("  and {}, which `cupti-trace dump` shows\n",
                        count_text(notices.size() - kMostRows, "more note"));
  for (const auto& [counter, amount] : counters)
    text += fmt::format("  {}: {} {}\n", name_of(counter), count_text(amount), meaning(counter));
  return text;
}

std::string overview_text(const Trace& trace) { return heading(trace) + totals(trace) + steps_line(trace); }

std::string summary_text(const Trace& trace, const Diagnosis& diagnosis) {
  const std::string losses = losses_text(trace);
  if (!trace.was_traced()) return heading(trace) + losses;
  const bool none_failed = std::ranges::all_of(
      trace.processes, [](const Process& process) { return process.host.failures.empty(); });
  return overview_text(trace) + replay_table(trace) +
         (trace.has_all_launches() ? "" : "  " + coverage_text(trace) + "\n") +
         (none_failed ? "  no failed calls\n" : other_failures_text(diagnosis, "  ")) +
         (losses.empty() && trace.has_all_launches() ? "  nothing lost\n" : losses);
}

}  // namespace ctrace
