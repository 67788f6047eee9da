// `summary` and `graphs`: what each executable holds, and what it cost to build, launch and replay.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/graph_costs.h"
#include "analysis/units.h"
#include "report/reports.h"

namespace ctrace {
namespace {

using MemoryUses = std::map<const Executable*, std::vector<const GraphMemoryUse*>>;

Cell median_cell(std::vector<Nanoseconds> values) {
  const Distribution distribution = distribution_of(std::move(values));
  return cell_if(distribution.count != 0, distribution.median);
}

std::string types_text(const Layout& layout) {
  std::map<std::string_view, size_t> counts;
  for (const Layout::Slot& slot : layout.slots) ++counts[type_name(*slot.node->params)];
  std::vector<std::pair<std::string_view, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string_view, size_t>::second);
  std::string text;
  for (const auto& [type, count] : sorted)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, type);
  return text;
}

// Of the executables in one row.
struct Measures {
  ReplayDurations replays;
  std::vector<Nanoseconds> host;
  std::vector<Nanoseconds> delay;
  std::vector<Nanoseconds> build;
  std::vector<Nanoseconds> instantiate;
  std::vector<double> stretches;

  uint64_t memory = 0;
  Nanoseconds residue = 0;

  void add(const Subject& subject, const MemoryUses& uses) {
    const Process& process = *subject.process;
    const Executable& executable = *subject.executable;
    replays.add(process, executable.launches);
    const ReplayTimes times = replay_times(process, executable.launches);
    add_calls(process, executable, times.whole.count != 0 ? Timing::kWhole : Timing::kByNode);
    if (times.whole.median != 0 && times.by_node.count != 0) {
      stretches.push_back(static_cast<double>(times.by_node.median) /
                          static_cast<double>(times.whole.median));
      if (!process.is_light()) residue = std::max(residue, sampling_residue(executable));
    }
    if (const auto own = uses.find(&executable); own != uses.end())
      memory = std::max(memory, peak_bytes(own->second));
  }

  void add_calls(const Process& process, const Executable& executable, Timing typical) {
    for (const uint32_t index : executable.launches) {
      const Launch& launch = process.device.launches[index];
      const Call* call =
          launch.timing != typical || launch.from_device ? nullptr : process.call(launch.moment.correlation);
      if (call == nullptr) continue;
      host.push_back(call->net_duration());
      if (!process.is_light()) delay.push_back(delay_of(launch, *call));
    }
    if (const auto time = instantiation_time(process, executable)) instantiate.push_back(*time);
    if (const auto time = build_time(process, executable)) build.push_back(*time);
  }
};

Report report_on(const ReportInput& input, const std::vector<std::vector<Subject>>& groups,
                 const std::string& name) {
  const bool each = name == "graphs";
  Table table{.name = name,
              .columns = {{"process"},
                          {"graph"},
                          {"id"},
                          {"executable", Unit::kText, "-", false},
                          {"alike", Unit::kCount},
                          {"nodes", Unit::kCount},
                          {"launches", Unit::kCount},
                          {"median", Unit::kTime},
                          {"p99", Unit::kTime},
                          {"max", Unit::kTime},
                          {"total", Unit::kTime, "-", each},
                          {"host", Unit::kTime},
                          {"delay", Unit::kTime},
                          {"build", Unit::kTime},
                          {"instantiate", Unit::kTime},
                          {"memory", Unit::kBytes},
                          {"samples", Unit::kCount, "-", each},
                          {"stretch", Unit::kRatio},
                          {"residue", Unit::kTime, "-", each},
                          {"types"}}};
  MemoryUses uses;
  for (const Process& process : input.trace.processes) {
    for (const GraphMemoryUse& use : process.memory.graph_memory)
      uses[process.executable(process.device.launches[use.launch].executable)].push_back(&use);
  }
  Report report;
  for (const std::vector<Subject>& group : groups) {
    const Subject& first = group.front();
    Measures all;
    for (const Subject& subject : group) all.add(subject, uses);
    const ReplayTimes times = std::move(all.replays).summed_up();
    const Distribution& typical = times.typical();
    const auto time = [&](Nanoseconds value) { return cell_if(typical.count != 0, value); };
    std::ranges::sort(all.stretches);
    const bool one_process = std::ranges::count(group, first.process, &Subject::process) == std::ssize(group);
    table.rows.push_back({cell_if(one_process, input.process_cell(*first.process)),
                          group_label(group),
                          number(first.executable->graph),
                          number(first.executable->id),
                          cell_if(group.size() > 1, group.size()),
                          first.executable->layout.slots.size(),
                          times.launches,
                          time(typical.median),
                          time(typical.p99),
                          time(typical.max),
                          time(times.whole.total + times.by_node.total),
                          median_cell(all.host),
                          median_cell(all.delay),
                          median_cell(all.build),
                          median_cell(all.instantiate),
                          cell_if(all.memory != 0, all.memory),
                          times.by_node.count,
                          all.stretches.empty() ? Cell() : all.stretches[all.stretches.size() / 2],
                          cell_if(all.residue != 0, all.residue),
                          types_text(first.executable->layout)});
    if (report.notes.empty() && all.residue != 0 && 33 * all.residue > typical.median) {
      report.notes.push_back(fmt::format(
          "having been sampled adds an estimated {} to every replay of {}; --graph-trace=graph avoids that",
          duration_text(all.residue), group_label(group)));
    }
  }
  if (groups.empty())
    report.notes.emplace_back(input.choice.graph.empty() ? "no graph was instantiated"
                                                         : "that graph never became an executable");
  report.tables.push_back(std::move(table));
  return report;
}

}  // namespace

Report summary_report(const ReportInput& input) {
  constexpr size_t kFew = 8;
  return report_on(input, group_executables(input.subjects, kFew), "summary");
}

Report graphs_report(const ReportInput& input) {
  std::vector<std::vector<Subject>> each;
  each.reserve(input.subjects.size());
  for (const Subject& subject : input.subjects) each.push_back({subject});
  return report_on(input, each, "graphs");
}

}  // namespace ctrace
