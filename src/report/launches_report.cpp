// `launches`: each launch, with the outliers marked and the branches that it took.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/naming.h"
#include "analysis/units.h"
#include "report/columns.h"
#include "report/reports.h"

namespace ctrace {
namespace {

std::vector<Column> launch_columns() {
  return {
      process_column(),
      graph_column(),
      executable_column().shown_if(false),
      explained_column("launch", Unit::kCount,
                       "The number of this launch among those of its executable graph, from 0. Findings and "
                       "the HTML page call launch 0 replay 1."),
      plain_column("called", Unit::kTime,
                   "When the launch was called, counted from the start of the timeline.")
          .titled("called at"),
      explained_column("host", Unit::kTime, "CPU time of the call that launched the graph.")
          .titled("launch call"),
      explained_column("delay", Unit::kTime,
                       "Time from the start of the launch call until the GPU started the first node.")
          .titled("launch to start"),
      plain_column("time", Unit::kTime, "GPU time of the replay.").titled("replay time"),
      plain_column("ratio", Unit::kRatio,
                   "The replay's time divided by the median of the replays that were timed in the same way.")
          .titled("ratio to median"),
      explained_column("timing", Unit::kText,
                       "\"graph level\" if only the total time was measured, and \"node level\" if each node "
                       "was timed too."),
      explained_column("outlier", Unit::kText,
                       "The replay exceeds the median by over 10% and by over 7 median absolute deviations.")
          .absent_as(""),
      explained_column(
          "branches", Unit::kText,
          "For each conditional node, by its index: the body that ran, or the loop's iterations.")
          .absent_as("")};
}

bool is_outlier(Nanoseconds duration, const Distribution& peers) {
  constexpr size_t kFewestPeers = 5;
  return peers.count >= kFewestPeers &&
         duration - peers.median > std::max(peers.median / 10, 7 * peers.deviation);
}

// "1: 3 iterations; 4: body 2". The only evidence that a body ran is the GPU work of its nodes.
std::string branches_text(const Process& process, const Layout& layout, const Launch& launch) {
  std::vector<size_t> runs(layout.slots.size());
  for (const Work& work : process.work_of(launch)) {
    if (work.slot != kNone) ++runs[work.slot];
  }
  // Nested slots come later. A body runs as often as its own nodes do, and at least once if one nested in it
  // does.
  const auto runs_of = [&](uint32_t scope) {
    size_t most = 0;
    for (const uint32_t slot : layout.scopes[scope].slots) most = std::max(most, runs[slot]);
    return most;
  };
  std::string text;
  for (auto slot = static_cast<uint32_t>(runs.size()); slot-- > 0;) {
    const auto* conditional = layout.slots[slot].node->as<ConditionalNode>();
    const std::vector<uint32_t>& bodies = layout.slots[slot].bodies;
    std::string taken;
    for (size_t body = 0; body < bodies.size(); ++body) {
      const size_t count = runs_of(bodies[body]);
      runs[slot] += count;
      if (count != 0)
        taken += fmt::format("{}body {}{}", taken.empty() ? "" : " and ", body,
                             count == 1 ? "" : fmt::format(" x{}", count));
    }
    if (conditional == nullptr) continue;
    if (conditional->condition == ConditionalType::kWhile) {
      taken = count_text(runs[slot], "iteration");
      runs[slot] = std::min<size_t>(runs[slot], 1);
    }
    text.insert(0, fmt::format("{}: {}{}", layout.path_of(slot), taken.empty() ? "no body" : taken,
                               text.empty() ? "" : "; "));
  }
  return text;
}

Cell timing_cell(const Launch& launch) {
  static const std::array<Cell, 4> cells = {"no completion seen", Cell::worded("whole", "graph level"),
                                            Cell::worded("by node", "node level"), "end inferred"};
  return launch.succeeded() ? cells.at(number(launch.timing)) : name_of(launch.code);
}

}  // namespace

Report launches_report(const ReportInput& input) {
  Table table{.name = "launches", .columns = launch_columns()};
  size_t outliers = 0;
  const int64_t base = input.trace.base_time();
  for (const Subject& subject : input.subjects) {
    const Process& process = *subject.process;
    const Executable& executable = *subject.executable;
    const ReplayTimes times = replay_times(process, executable.launches);
    const bool branches = has_conditional(executable.layout);
    for (size_t position = 0; const uint32_t index : executable.launches) {
      const Launch& launch = process.device.launches[index];
      const Call* call = launch.from_device ? nullptr : process.call(launch.moment.correlation);
      const bool timed = launch.timing != Timing::kNothing;
      const bool measured = timed && launch.timing != Timing::kBounded;
      const Distribution& peers = launch.timing == Timing::kWhole ? times.whole : times.by_node;
      const bool outlier = measured && is_outlier(launch.duration, peers);
      outliers += outlier ? 1 : 0;
      table.rows.push_back(
          {input.process_cell(process), graph_label(process, executable.graph), number(executable.id),
           position++, process.identity.epoch - base + launch.moment.time,
           call == nullptr ? Cell() : call->net_duration(),
           call == nullptr || !timed || process.is_light() ? Cell() : delay_of(launch, *call),
           cell_if(timed, launch.duration), cell_if(measured, ratio_of(launch.duration, peers.median)),
           timing_cell(launch), cell_if(outlier, "yes"),
           branches && launch.timing == Timing::kByNode ? branches_text(process, executable.layout, launch)
                                                        : Cell()});
    }
  }
  constexpr size_t kCalled = 4;
  std::ranges::stable_sort(table.rows, [](const auto& a, const auto& b) { return a[kCalled] < b[kCalled]; });
  table.ranked_by = "ratio";
  const std::string note = fmt::format("{} among {}", count_text(outliers, "outlier"),
                                       count_text(table.rows.size(), "launch", "launches"));
  Report report{.tables = {}, .notes = {note}};
  report.tables.push_back(std::move(table));
  return report;
}

}  // namespace ctrace
