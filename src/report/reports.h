// The reports and their input. docs/reports.md describes their columns.
#pragma once

#include <string>

#include "analysis/replay_groups.h"
#include "report/table.h"

namespace ctrace {

struct ReportChoice {
  std::string graph{};      // for select_graphs()
  std::string by = "line";  // of `origins`: line, function, range, module, class or phase
  bool setup = false;       // of `kernels` and `origins`: whether eager work of Phase::kSetup counts
  std::string step{};       // of `steps` and `coverage`: the name of an NVTX range
};

inline constexpr std::string_view kNoGraphWasLaunched = "no graph was launched";

struct ReportInput {
  const Trace& trace;
  const ReportChoice& choice;
  std::vector<Subject> subjects;  // the executables that were chosen

  // Absent if the trace has only one process.
  [[nodiscard]] Cell process_cell(const Process& process) const;
  // For the executables with per-node times. Adds notes to `report` on where the times come from, or why
  // there are none.
  [[nodiscard]] std::vector<Profile> profiles(Report& report) const;
};

std::vector<std::string> report_names();
Report make_report(const std::string& name, const Trace& trace, const ReportChoice& choice);
// Says which period the report covers, and hides the process column from people if only one process used
// CUDA.
void finish_report(Report& report, const Trace& trace);

Report summary_report(const ReportInput& input);
// The same report, for a recording that may have been read in parts.
Report summary_of_groups(const Trace& trace, const ReplayGroups& groups);
Report graphs_report(const ReportInput& input);
Report nodes_report(const ReportInput& input);
Report kernels_report(const ReportInput& input);
Report origins_report(const ReportInput& input);
Report critical_path_report(const ReportInput& input);
Report steps_report(const ReportInput& input);
Report coverage_report(const ReportInput& input);
Report launches_report(const ReportInput& input);
Report memory_report(const ReportInput& input);
Report ranks_report(const ReportInput& input);
Report history_report(const ReportInput& input);

// Shared cells. The shared columns are in columns.h.
Cell time_cell(double time);
Cell rate_cell(double bytes, double time);
Cell bandwidth_cell(double bytes, double time);  // absent for work that moves no bytes
// For CSV and JSON: "3:7", or with its path for a nested node, "30:0 at 23/0".
std::string slot_text(const Layout& layout, uint32_t slot);
// For people: "node 7 of graph 3", or "node 0 of child graph 30, in node 0 of graph 23".
std::string slot_phrase(const Layout& layout, uint32_t slot);
// Holds slot_text(). People see slot_phrase() instead if the node is nested.
Cell slot_cell(const Layout& layout, uint32_t slot);

}  // namespace ctrace
