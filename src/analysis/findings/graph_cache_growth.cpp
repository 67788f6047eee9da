// graph-cache-growth: the number of live executables keeps growing while the old ones go unused.
#include "analysis/findings/inquiry.h"

namespace ctrace {
namespace {

// The limit is high because a program may keep an executable for each of its streams or threads.
void check_copies(Inquiry& inquiry) {
  constexpr size_t kMostCopies = 128;
  const Process& process = inquiry.process;
  std::map<GraphId, std::vector<const Executable*>> by_graph;
  for (const Executable& executable : process.built.executables | std::views::values)
    by_graph[executable.graph].push_back(&executable);
  for (const auto& [graph, copies] : by_graph) {
    const Moment& last = copies.back()->created;
    const auto live = static_cast<size_t>(
        std::ranges::count_if(copies, [&](const Executable* one) { return one->is_live_at(last.sequence); }));
    const auto used_again = static_cast<size_t>(std::ranges::count_if(
        copies, [&](const Executable* one) { return process.first_launch(*one, last.sequence) != nullptr; }));
    Finding* finding = live > kMostCopies && 2 * used_again < live
                           ? inquiry.report(Severity::kWarning, last, "copies")
                           : nullptr;
    if (finding == nullptr) continue;
    finding->message = fmt::format("{} executable graphs are alive at once, all instantiated from {}",
                                   count_text(live), graph_phrase(process, graph));
    finding->note(fmt::format("{} of them were not launched after the last one was instantiated",
                              count_text(live - used_again)));
    finding->help =
        "instantiate the graph once and reuse that executable, with cudaGraphExecUpdate if the graph "
        "changes; or destroy each executable after its launch";
  }
}

}  // namespace

void find_growing_caches(Inquiry& inquiry) {
  constexpr size_t kFewestLive = 16;
  const Process& process = inquiry.process;
  check_copies(inquiry);
  for (const Series& series : inquiry.series) {
    if (!series.never_settles()) continue;
    const uint64_t halfway = series.launches.sequence_of(series.launches.count() / 2);
    const uint64_t end = series.builds.back().ready.sequence;
    size_t live_halfway = 0;
    size_t live = 0;
    size_t nodes = 0;
    size_t old = 0;
    size_t unused = 0;
    for (const Build& build : series.builds) {
      const Executable& executable = *build.executable;
      if (executable.graph != build.graph) continue;
      live_halfway += executable.is_live_at(halfway) ? 1 : 0;
      if (!executable.is_live_at(end)) continue;
      ++live;
      nodes += process.node_count(executable);
      if (executable.created.sequence > halfway) continue;
      ++old;
      unused += process.first_launch(executable, halfway) == nullptr ? 1 : 0;
    }
    if (live < kFewestLive || 4 * live < 5 * live_halfway || 2 * unused < old) continue;
    Finding* finding = inquiry.report(Severity::kWarning, series.builds.back().began);
    if (finding == nullptr) continue;
    finding->message = fmt::format(
        "{} executable graphs built here are still alive ({} in total), and their number keeps growing",
        count_text(live), count_text(nodes, "node"));
    finding->note(fmt::format(
        "old ones go unused: of the {} that were alive halfway through the {}, {} were never launched again",
        count_text(live_halfway), count_text(series.launches.count(), "launch", "launches"),
        count_text(unused)));
    const BuildDifferences differences =
        recent_differences(process, series)
            .value_or(BuildDifferences{.kind = BuildDifferences::Kind::kSizes});
    for (const std::string& line : differences.lines) finding->note(line);
    finding->help = differences.remedy(process) +
                    ". Or limit the size of the graph cache, since each executable uses host and GPU memory";
  }
}

}  // namespace ctrace
