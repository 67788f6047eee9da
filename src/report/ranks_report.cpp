// `ranks`: which rank the others wait for, and in which graph it lags. No clocks are compared across
// processes.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/frameworks.h"
#include "analysis/naming.h"
#include "analysis/units.h"
#include "report/columns.h"
#include "report/reports.h"

namespace ctrace {
namespace {

std::vector<Column> rank_columns() {
  return {
      process_column(),
      plain_column("host", Unit::kText, "The machine that the process ran on.").shortened_to(216),
      graph_column(),
      launches_column(),
      median_replay_column("replay").titled("median replay"),
      explained_column(
          "own time", Unit::kTime,
          "The replay's time or, if the graph contains collectives, the time of its other nodes."),
      explained_column("ratio", Unit::kRatio, "This rank's own time divided by the median over all ranks.")
          .titled("ratio to median"),
      explained_column("lag", Unit::kTime,
                       "How much this rank's own time exceeds that median, summed over all launches.")};
}

// The durations of the collectives, in launch order and, within a replay, in node order.
std::vector<Nanoseconds> collectives_of(const Process& process) {
  std::vector<const Work*> found = collective_work(process);
  std::ranges::stable_sort(found, {},
                           [](const Work* work) { return std::pair(work->correlation, work->slot); });
  std::vector<Nanoseconds> durations(found.size());
  std::ranges::transform(found, durations.begin(), &Work::duration);
  return durations;
}

// A collective ends on all ranks together, so it is shortest on the one that came last.
Table collectives_table(const ReportInput& input, std::vector<std::string>& notes) {
  Table table{
      .name = "collectives",
      .columns = {
          process_column(),
          explained_column("came last", Unit::kCount,
                           "Number of collectives in which this rank was the last to arrive.")
              .titled("arrived last"),
          explained_column("kept others waiting", Unit::kTime,
                           "How long the earliest rank waited for this rank, summed over those collectives."),
          explained_column("waited", Unit::kTime,
                           "Total time that this rank waited in collectives for the last rank to arrive.")}};
  std::vector<const Process*> ranks;
  std::vector<std::vector<Nanoseconds>> durations;
  for (const Process& process : input.trace.processes) {
    if (std::vector<Nanoseconds> own = collectives_of(process); !own.empty()) {
      ranks.push_back(&process);
      durations.push_back(std::move(own));
    }
  }
  if (ranks.size() < 2) return table;
  const size_t count = durations.front().size();
  if (std::ranges::any_of(durations, [&](const auto& own) { return own.size() != count; })) {
    notes.emplace_back(
        "collectives cannot be matched across ranks, because the ranks timed different numbers of them; "
        "record with --graph-trace=node to time them all");
    return table;
  }
  std::vector<size_t> came_last(ranks.size());
  std::vector<Nanoseconds> kept_waiting(ranks.size());
  std::vector<Nanoseconds> waited(ranks.size());
  for (size_t i = 0; i < count; ++i) {
    const auto [shortest, longest] =
        std::ranges::minmax_element(durations, {}, [&](const auto& own) { return own[i]; });
    const auto last = static_cast<size_t>(shortest - durations.begin());
    came_last[last] += (*longest)[i] > (*shortest)[i] ? 1 : 0;
    kept_waiting[last] += (*longest)[i] - (*shortest)[i];
    for (size_t rank = 0; rank < ranks.size(); ++rank) waited[rank] += durations[rank][i] - (*shortest)[i];
  }
  for (size_t rank = 0; rank < ranks.size(); ++rank)
    table.rows.push_back(
        {input.process_cell(*ranks[rank]), came_last[rank], kept_waiting[rank], waited[rank]});
  constexpr size_t kMostRanks = 8;
  table.sort_by("kept others waiting");
  table.keep_top(kMostRanks);
  notes.push_back(
      fmt::format("matched {} across ranks by launch order, assuming that every rank took part in each",
                  count_text(count, "collective")));
  return table;
}

// With collectives, a replay takes equally long on the slow rank and on those that wait for it, so only the
// other nodes are counted.
std::optional<Nanoseconds> own_time(const Profile& profile) {
  Nanoseconds time = 0;
  bool waits = false;
  for (uint32_t slot = 0; slot < profile.nodes.size(); ++slot) {
    const bool collective = is_collective(*profile.process, profile.node(slot));
    waits |= collective;
    time += collective ? 0 : profile.nodes[slot].time;
  }
  if (waits) return profile.samples.empty() ? std::nullopt : std::optional(time);
  return profile.replays.typical().count == 0 ? std::nullopt
                                              : std::optional(profile.replays.typical().median);
}

}  // namespace

Report ranks_report(const ReportInput& input) {
  struct Row {
    const Process* process;
    size_t launches;
    Nanoseconds replay;
    Nanoseconds own;
  };
  std::map<std::string, std::vector<Row>> by_graph;
  for (const Subject& subject : input.subjects) {
    const Profile profile = profile_of(*subject.process, *subject.executable);
    if (const auto own = own_time(profile))
      by_graph[graph_label(*subject.process, profile.graph)].push_back(
          {subject.process, profile.replays.launches, profile.replays.typical().median, *own});
  }
  Table table{.name = "ranks", .columns = rank_columns()};
  for (const auto& [label, rows] : by_graph) {
    std::vector<Nanoseconds> times(rows.size());
    std::ranges::transform(rows, times.begin(), &Row::own);
    const Nanoseconds usual = distribution_of(std::move(times)).median;
    for (const Row& row : rows) {
      table.rows.push_back({input.process_cell(*row.process), row.process->identity.info.host, label,
                            row.launches, row.replay, row.own, ratio_of(row.own, usual),
                            (row.own - usual) * static_cast<Nanoseconds>(row.launches)});
    }
  }
  table.sort_by("lag");
  Report report;
  if (input.trace.is_one_process())
    report.notes.emplace_back(
        "the recording has only one process; pass the recordings of all ranks to compare them");
  report.tables = {collectives_table(input, report.notes), std::move(table)};
  if (report.tables.back().rows.empty()) report.notes.emplace_back("no replay was timed");
  return report;
}

}  // namespace ctrace
