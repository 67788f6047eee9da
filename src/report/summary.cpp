#include "report/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/advice/advice.h"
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
  const auto idle =
      static_cast<size_t>(std::ranges::count_if(trace.processes, std::not_fn(&Process::has_gpu_work)));
  if (idle != 0 && idle < pids.size()) text += fmt::format(" ({} without GPU work)", idle);
  if (!gpus.empty()) text += printable(fmt::format(" on {}", fmt::join(gpus, ", ")));
  const Process& first = trace.processes.front();
  if (first.identity.cuda)
    text += first.is_light() ? ", light engine" : printable(", CUPTI " + first.identity.cuda->cupti_version);
  if (first.identity.vulkan) text += printable(", Vulkan " + first.identity.vulkan->api_version);
  if (first.was_traced()) text += printable(", --graph-trace=" + first.graph_trace());
  if (first.identity.cuda && first.identity.cuda->locate != 0)
    text += " (times include the marker kernels of --locate)";
  return text + "\n";
}

std::string totals_text(const Overview::Totals& totals) {
  return fmt::format("  {}, {}, {}, {} ({} with per-node times), {}{}\n", count_text(totals.graphs, "graph"),
                     count_text(totals.nodes, "node"), count_text(totals.executables, "executable graph"),
                     count_text(totals.launches, "launch", "launches"), count_text(totals.by_node),
                     count_text(totals.eager + totals.untimed, "eager operation"),
                     totals.untimed == 0 ? "" : " (not timed)");
}

std::optional<double> idle_share(const GraphCoverage& coverage) {
  if (coverage.steps < kFewestStepsToJudge || coverage.step_time <= 0 || coverage.lacks_eager_times ||
      coverage.untimed_launches != 0)
    return std::nullopt;
  return coverage.idle_time / coverage.step_time;
}

// Graphs can have all of the GPU time in a program that is still slow.
std::string idle_text(const GraphCoverage& coverage) {
  const std::optional<double> share = idle_share(coverage);
  return share ? fmt::format("  the GPU is idle for {:.1f}% of the steps' time\n", 100 * *share) : "";
}

std::string advise_hint(const Trace& trace, const GraphCoverage& coverage) {
  constexpr double kWorthAdvice = 0.25;
  if (idle_share(coverage).value_or(0) < kWorthAdvice ||
      std::ranges::any_of(trace.processes, &Process::is_light))
    return "";
  return "  `cupti-trace advise` looks for the causes of the idle time\n";
}

std::string replay_table(const Trace& trace, const Overview& overview) {
  constexpr auto kShown = std::to_array<std::string_view>(
      {"process", "graph", "alike", "nodes", "launches", "median", "p99", "max"});
  Table table = std::move(summary_of_groups(trace, overview.groups).tables.front());
  if (table.rows.empty()) return "";
  for (Column& column : table.columns)
    column.in_text = column.in_text && std::ranges::find(kShown, column.name) != kShown.end();
  table.keep_top(kMostRows);
  return "\n" + table_text(table, "  ") + "\n";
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
  if (trace.has_all_launches()) return fmt::format("covers the whole run ({})", duration_text(end));
  if (kept.start == kNever)
    return fmt::format(
        "covers only graph building and failures, because no recording window was open during the run ({})",
        duration_text(end));
  return fmt::format("covers the launches from {} to {} of a run that took {}{}{}", duration_text(kept.start),
                     duration_text(kept.end), duration_text(end),
                     windows == 0 ? "" : ", in " + count_text(windows, "window"),
                     evicted == 0 ? ""
                                  : "; --max-size dropped " + size_text(evicted) +
                                        " of older launches, which --report history summarises");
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
                      process.status.running
                          ? "is still running"
                          : "ended without flushing (crashed or killed), so its last records may be missing");
    }
    notices.insert(process.status.notices.begin(), process.status.notices.end());
    for (const auto& [counter, amount] : process.status.counters) counters[counter] += amount;
  }
  if (trace.has_several_hosts())
    notices.insert("timestamps from different hosts are only as well aligned as their system clocks");
  if (unended > kMostRows)
    text += fmt::format("  and the recordings of {} are also incomplete\n",
                        count_text(unended - kMostRows, "more process", "more processes"));
  for (const std::string& notice : notices | std::views::take(kMostRows))
    text += fmt::format("  note: {}\n", printable(notice));
  if (notices.size() > kMostRows)
    text += fmt::format("  and {}, which `cupti-trace dump` shows\n",
                        count_text(notices.size() - kMostRows, "more note"));
  for (const auto& [counter, amount] : counters)
    text += fmt::format("  {}: {} {}\n", name_of(counter), count_text(amount), meaning(counter));
  return text;
}

std::string overview_text(const Trace& trace, const Overview& overview) {
  return heading(trace) + totals_text(overview.totals) +
         (overview.coverage.steps == 0
              ? ""
              : "  " + coverage_headline(overview.coverage) + "\n" + idle_text(overview.coverage) +
                    (overview.totals.in_parts == 0
                         ? ""
                         : "  these step figures are estimates, because the recording was read in parts; "
                           "raise --max-memory to read it all at once\n"));
}

std::string summary_text(const Trace& trace, const Overview& overview, const Diagnosis& diagnosis) {
  const std::string losses = losses_text(trace);
  if (!trace.was_traced()) return heading(trace) + losses;
  return overview_text(trace, overview) + advise_hint(trace, overview.coverage) +
         replay_table(trace, overview) +
         (trace.has_all_launches() ? "" : "  the recording " + coverage_text(trace) + "\n") +
         (diagnosis.failed_calls == 0 ? "  no CUDA calls failed\n" : other_failures_text(diagnosis, "  ")) +
         (losses.empty() && trace.has_all_launches() ? "  no records were lost\n" : losses);
}

}  // namespace ctrace
