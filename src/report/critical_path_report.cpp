// `critical-path`: the longest chain of dependent nodes, which limits how fast a replay can be.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/naming.h"
#include "analysis/units.h"
#include "report/columns.h"
#include "report/reports.h"

namespace ctrace {
namespace {

std::vector<Column> bounds_columns(bool has_several) {
  return {
      process_column(),
      graph_column(),
      executable_column().shown_if(has_several),
      median_replay_column("replay").titled("median replay"),
      explained_column("shortest possible", Unit::kTime,
                       "Length of the critical path, which is the longest chain of dependent nodes."),
      explained_column("sample", Unit::kTime,
                       "Duration of the median sampled replay (a replay that also has per-node times).")
          .titled("sampled replay"),
      explained_column("busy", Unit::kTime,
                       "Time in that sampled replay during which at least one node was running."),
      explained_column("gaps", Unit::kTime, "Time in that sampled replay during which no node was running."),
      plain_column("node time", Unit::kTime, "Sum of the times of all nodes in a replay.")
          .titled("sum of nodes"),
      explained_column("width", Unit::kCount,
                       "The most nodes that would run at once if each started as early as its edges allow.")
          .titled("max parallel"),
      plain_column("on path", Unit::kCount, "Number of nodes on the critical path.").titled("nodes on path"),
      plain_column("untimed", Unit::kCount,
                   "Number of nodes that CUPTI does not time, such as host and allocation nodes.")
          .titled("untimed nodes")};
}

std::vector<Column> path_columns(bool has_several) {
  return {process_column(),
          executable_column().shown_if(has_several),
          node_column(),
          explained_column("earliest start", Unit::kTime,
                           "The earliest time in the replay at which its dependencies let the node start."),
          plain_column("time", Unit::kTime, "GPU time of the node in one replay.").absent_as("untimed"),
          plain_column("share", Unit::kShare, "The node's share of the critical path's length.")
              .titled("share of path"),
          explained_column(
              "gap before", Unit::kTime,
              "Measured time from the end of the previous node on the path to the start of this node."),
          node_name_column(),
          node_source_column()};
}

// Whether the node takes time that CUPTI does not report.
bool hides_time(const Profile& profile, uint32_t slot) {
  const Node& node = profile.node(slot);
  return !node.is_timed() && node.as<EmptyNode>() == nullptr && profile.layout.slots[slot].bodies.empty();
}

void add_path(Table& table, const ReportInput& input, const Profile& profile) {
  const Process& process = *profile.process;
  std::vector<Period> spans(profile.nodes.size(), kNoPeriod);
  for (const Work& work : process.work_of(*profile.typical)) {
    if (work.slot != kNone) spans[work.slot].extend({.start = work.start, .end = work.end()});
  }
  Nanoseconds previous_end = profile.typical->start;
  const Schedule& schedule = profile.schedule;
  for (size_t step = 0; step < schedule.path.size(); ++step) {
    const uint32_t slot = schedule.path[step];
    const Nanoseconds next_start =
        step + 1 == schedule.path.size() ? schedule.length : schedule.start[schedule.path[step + 1]];
    const Node& node = profile.node(slot);
    const bool ran = spans[slot].start != kNever;
    if (node.is_timed() && !ran) continue;  // disabled, or in a branch that was not taken
    const std::string& origin = process.origin(node.created.origin).text;
    // In a loop the node before this one ends later, in the last iteration.
    const bool has_gap =
        ran && (spans[slot].start >= previous_end || profile.layout.conditional_around(slot) == kNone);
    table.rows.push_back({input.process_cell(process), number(profile.executable->id),
                          slot_cell(profile.layout, slot), schedule.start[slot],
                          cell_if(ran, profile.weights[slot]),
                          cell_if(ran, ratio_of(next_start - schedule.start[slot], schedule.length)),
                          has_gap ? spans[slot].start - previous_end : Cell(),
                          node_label(process, *node.params), cell_if(!origin.empty(), origin)});
    if (ran) previous_end = spans[slot].end;
  }
}

}  // namespace

Report critical_path_report(const ReportInput& input) {
  constexpr size_t kMostGraphs = 5;
  Report report;
  std::vector<Profile> profiles = input.profiles(report);
  if (input.choice.graph.empty() && profiles.size() > kMostGraphs) {
    report.notes.push_back(fmt::format("left out {} with less GPU time; select any graph with --graph",
                                       count_text(profiles.size() - kMostGraphs, "executable graph")));
    profiles.resize(kMostGraphs);
  }
  Table bounds{.name = "bounds", .columns = bounds_columns(profiles.size() > 1)};
  Table path{.name = "path", .columns = path_columns(profiles.size() > 1), .ranked_by = "time"};
  bool any_hidden = false;
  for (const Profile& profile : profiles) {
    size_t hidden = 0;
    for (uint32_t slot = 0; slot < profile.nodes.size(); ++slot) hidden += hides_time(profile, slot) ? 1 : 0;
    any_hidden |= hidden != 0;
    const size_t listed = path.rows.size();
    add_path(path, input, profile);
    bounds.rows.push_back({input.process_cell(*profile.process), graph_label(*profile.process, profile.graph),
                           number(profile.executable->id), profile.replays.typical().median,
                           profile.schedule.length, profile.typical->duration, profile.busy,
                           profile.typical->duration - profile.busy, profile.node_time,
                           profile.schedule.width, path.rows.size() - listed, hidden});
  }
  if (any_hidden)
    report.notes.emplace_back(
        "CUPTI does not time some of the nodes; their time appears as gaps and is not part of the shortest "
        "possible replay");
  report.tables = {std::move(bounds), std::move(path)};
  return report;
}

}  // namespace ctrace
