#include "report/reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/graph_selection.h"
#include "analysis/naming.h"
#include "analysis/units.h"
#include "report/columns.h"
#include "report/light_notes.h"
#include "report/summary.h"

namespace ctrace {
namespace {

struct Kind {
  std::string_view name;
  Report (*make)(const ReportInput& input);
};

constexpr auto kReports = std::to_array<Kind>({
    {"summary", summary_report},
    {"graphs", graphs_report},
    {"nodes", nodes_report},
    {"kernels", kernels_report},
    {"origins", origins_report},
    {"critical-path", critical_path_report},
    {"steps", steps_report},
    {"coverage", coverage_report},
    {"launches", launches_report},
    {"memory", memory_report},
    {"ranks", ranks_report},
    {"history", history_report},
});

}  // namespace

Cell ReportInput::process_cell(const Process& process) const {
  if (trace.is_one_process()) return {};
  if (const auto rank = process.identity.info.rank) {
    return shares_its_rank(trace, process) ? fmt::format("rank {} pid {}", *rank, process.identity.info.pid)
                                           : fmt::format("rank {}", *rank);
  }
  return fmt::format("{}{}pid {}", process.identity.gpu.empty() ? "" : "GPU " + process.identity.gpu + " ",
                     process.identity.title.empty() ? "" : process.identity.title + " ",
                     process.identity.info.pid);
}

std::vector<Profile> ReportInput::profiles(Report& report) const {
  std::vector<Profile> sampled;
  size_t samples = 0;
  size_t launches = 0;
  size_t unsampled = 0;
  std::map<std::string, std::vector<const Subject*>> without_copy;  // by the reason
  std::set<std::string> ended_early;
  bool has_groups = false;
  for (const Subject& subject : subjects) {
    if (subject.executable->launches.empty()) continue;
    Profile profile = profile_of(*subject.process, *subject.executable);
    if (profile.samples.empty()) {
      const std::string reason =
          subject.process->is_light() ? why_no_instrumented_copy(*subject.process, *subject.executable) : "";
      if (reason.empty()) ++unsampled;
      if (!reason.empty()) without_copy[reason].push_back(&subject);
      continue;
    }
    if (const std::string reason = why_no_instrumented_copy(*subject.process, *subject.executable);
        !reason.empty())
      ended_early.insert(reason);
    has_groups = has_groups || has_grouped_nodes(*subject.process, *subject.executable);
    samples += profile.samples.size();
    launches += profile.replays.launches;
    sampled.push_back(std::move(profile));
  }
  if (samples < launches) {
    report.notes.push_back(fmt::format("node times were measured in {} out of {}, so totals are estimates",
                                       count_text(samples, "sampled replay"),
                                       count_text(launches, "launch", "launches")));
  }
  if (unsampled != 0) {
    report.notes.push_back(
        fmt::format("left out {} without per-node times; record with --graph-trace=sampled or "
                    "--graph-trace=node to get them",
                    count_text(unsampled, "executable graph")));
  }
  for (const auto& [reason, some] : without_copy) {
    report.notes.push_back(
        fmt::format("left out {}{}: only the total time of each replay was measured, because {}",
                    graph_label(*some.front()->process, some.front()->executable->graph),
                    some.size() == 1 ? "" : fmt::format(" and {} more", some.size() - 1), reason));
  }
  for (const std::string& reason : ended_early)
    report.notes.push_back("sampling of a graph stopped early, because " + reason);
  if (has_groups)
    report.notes.emplace_back(
        "kernels that overlap through programmatic dependencies are timed as a group, and the first kernel "
        "shows the time of the whole group");
  if (sampled.empty() && unsampled == 0 && without_copy.empty())
    report.notes.emplace_back(choice.graph.empty() ? kNoGraphWasLaunched
                                                   : "the selected graph was never launched");
  return sampled;
}

std::vector<std::string> report_names() {
  std::vector<std::string> names(kReports.size());
  std::ranges::transform(kReports, names.begin(), &Kind::name);
  return names;
}

Report make_report(const std::string& name, const Trace& trace, const ReportChoice& choice) {
  const auto* kind = std::ranges::find(kReports, name, &Kind::name);
  if (kind == kReports.end()) throw std::invalid_argument("there is no report named " + name);
  Report report =
      kind->make({.trace = trace, .choice = choice, .subjects = select_executables(trace, choice.graph)});
  finish_report(report, trace);
  return report;
}

void finish_report(Report& report, const Trace& trace) {
  report.covers = coverage_text(trace);
  // torch.compile and data loaders start processes that load CUDA and never use it.
  const auto uses_cuda = [](const Process& process) {
    return process.has_gpu_work() || !process.built.graphs.empty();
  };
  const auto is_another_rank = [&](const Process& process) {
    return process.identity.info.rank != trace.processes.front().identity.info.rank;
  };
  if (std::ranges::count_if(trace.processes, uses_cuda) != 1 ||
      std::ranges::any_of(trace.processes, is_another_rank))
    return;
  const std::string process = process_column().name;
  for (Table& table : report.tables) {
    for (Column& column : table.columns) column.in_text = column.in_text && column.name != process;
  }
}

Cell time_cell(double time) { return static_cast<Nanoseconds>(std::clamp(time, -9e18, 9e18)); }

Cell rate_cell(double bytes, double time) {
  return time <= 0 ? Cell() : static_cast<int64_t>(std::min(bytes * 1e9 / time, 1e18));
}

Cell bandwidth_cell(double bytes, double time) { return cell_if(bytes != 0, rate_cell(bytes, time)); }

std::string slot_text(const Layout& layout, uint32_t slot) {
  return node_text(layout.slots[slot].node->made_as) +
         (layout.parent_of(slot) == kNone ? "" : " at " + layout.path_of(slot));
}

std::string slot_phrase(const Layout& layout, uint32_t slot) {
  std::string text;
  for (uint32_t at = slot; at != kNone; at = layout.parent_of(at)) {
    const uint32_t parent = layout.parent_of(at);
    std::string_view kind = "graph";
    if (parent != kNone)
      kind = layout.slots[parent].node->as<ConditionalNode>() != nullptr ? "body graph" : "child graph";
    const NodeId node = layout.slots[at].node->made_as;
    text += fmt::format("{}node {} of {} {}", text.empty() ? "" : ", in ", index_of(node), kind,
                        number(graph_of(node)));
  }
  return text;
}

Cell slot_cell(const Layout& layout, uint32_t slot) {
  if (layout.parent_of(slot) == kNone) return slot_text(layout, slot);
  return Cell::worded(slot_text(layout, slot), slot_phrase(layout, slot));
}

}  // namespace ctrace
