#include "recording/counters.h"

#include <algorithm>
#include <array>

namespace ctrace {
namespace {

struct Row {
  Counter counter;
  std::string_view name;
  std::string_view meaning;
};

constexpr auto kRows = std::to_array<Row>({
    {Counter::kDroppedRecords, "dropped-records", "GPU records that CUPTI had no room for"},
    {Counter::kDropCountUnknown, "drop-count-unknown", "times that CUPTI could not say what it had dropped"},
    {Counter::kUntimedWork, "untimed-work",
     "GPU operations without times: unfinished at exit, or lost to a GPU fault"},
    {Counter::kUnknownActivity, "unknown-activity",
     "CUPTI records of a kind that this version does not know"},
    {Counter::kCuptiErrors, "cupti-errors", "errors that CUPTI reported"},
    {Counter::kFlushTimedOut, "flush-timed-out", "times that the last GPU records did not arrive in time"},
    {Counter::kUnknownNodes, "unknown-nodes", "nodes whose type or parameters are not known"},
    {Counter::kDamagedChunks, "damaged-chunks", "parts of the file that could not be read in full"},
    {Counter::kUnknownRecords, "unknown-records", "records from a newer cupti-trace, which were skipped"},
    {Counter::kUnmatchedIds, "unmatched-ids",
     "records that name a graph, node or executable that was never seen"},
    {Counter::kWorkWithoutNode, "work-without-node", "replayed operations that could not be tied to a node"},
    {Counter::kWorkWithoutLaunch, "work-without-launch",
     "replayed operations that could not be tied to a launch"},
    {Counter::kLaunchesWithoutWork, "launches-without-work", "graph launches with no completion seen"},
    {Counter::kAmbiguousLaunches, "ambiguous-launches",
     "operations that could belong to more than one launch"},
    {Counter::kWorkBeforeItsCall, "work-before-its-call",
     "operations that seem to start before their launch (clock skew); they have no arrow"},
    {Counter::kUnpairedUpdates, "unpaired-updates",
     "updates whose nodes could not be paired with the executable's"},
    {Counter::kRecordingStopped, "recording-stopped",
     "recordings that stopped, on a full disk for one, while the program ran on"},
    {Counter::kGraphBuildingDropped, "construction-dropped",
     "recordings that left later graphs and allocations out, at --max-size"},
    {Counter::kUntimedVulkanKernels, "untimed-vulkan-kernels",
     "kernels that were submitted where no timestamp can be taken; they are listed without times"},
    {Counter::kUnknownCalls, "unknown-calls", "kinds of graph call whose effect this version cannot follow"},
    {Counter::kCuptiTaken, "cupti-taken",
     "processes in which another profiler took over CUPTI's GPU records"},
    {Counter::kTimingStopped, "timing-stopped",
     "processes whose later GPU work was not timed, because CUPTI had no more room"},
});

constexpr auto kNames = [] {
  std::array<Enumerator, kRows.size()> names{};
  std::ranges::transform(kRows, names.begin(),
                         [](const Row& row) { return Enumerator{number(row.counter), row.name}; });
  return names;
}();

}  // namespace

Enumeration enumeration(Counter /*unused*/) { return {kNames}; }

std::string_view meaning(Counter counter) {
  const auto* row = std::ranges::find(kRows, counter, &Row::counter);
  return row == kRows.end() ? "events counted by a newer cupti-trace" : row->meaning;
}

}  // namespace ctrace
