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
    {Counter::kDroppedRecords, "dropped-records", "GPU records that CUPTI dropped for lack of buffer space"},
    {Counter::kDropCountUnknown, "drop-count-unknown",
     "failed attempts to ask CUPTI how many records it dropped"},
    {Counter::kUntimedWork, "untimed-work",
     "GPU operations without times, because they were unfinished at exit or lost to a GPU fault"},
    {Counter::kUnknownActivity, "unknown-activity",
     "CUPTI records of a kind that this version of cupti-trace does not know"},
    {Counter::kCuptiErrors, "cupti-errors", "errors that CUPTI reported"},
    {Counter::kFlushTimedOut, "flush-timed-out",
     "timeouts while waiting for CUPTI to deliver the last GPU records"},
    {Counter::kUnknownNodes, "unknown-nodes", "nodes whose type or parameters are not known"},
    {Counter::kDamagedChunks, "damaged-chunks", "parts of the file that could not be read in full"},
    {Counter::kUnknownRecords, "unknown-records", "records from a newer cupti-trace, which were skipped"},
    {Counter::kUnmatchedIds, "unmatched-ids",
     "records that refer to a graph, node or executable graph whose creation was not recorded"},
    {Counter::kWorkWithoutNode, "work-without-node",
     "replayed operations that could not be matched to a node"},
    {Counter::kWorkWithoutLaunch, "work-without-launch",
     "replayed operations that could not be matched to a launch"},
    {Counter::kLaunchesWithoutWork, "launches-without-work",
     "graph launches whose completion was not recorded"},
    {Counter::kAmbiguousLaunches, "ambiguous-launches",
     "operations that could belong to more than one launch"},
    {Counter::kWorkBeforeItsCall, "work-before-its-call",
     "operations that appear to start before their launch call (clock skew), and so have no arrow in the "
     "timeline"},
    {Counter::kUnpairedUpdates, "unpaired-updates",
     "graph updates whose nodes could not be matched to the nodes of the executable graph"},
    {Counter::kRecordingStopped, "recording-stopped",
     "processes whose recording stopped early (for example on a full disk) while the program kept running"},
    {Counter::kGraphBuildingDropped, "construction-dropped",
     "processes whose graph-building records reached --max-size, so later graphs and allocations are "
     "missing"},
    {Counter::kUntimedVulkanKernels, "untimed-vulkan-kernels",
     "Vulkan kernels that are listed without times, because they were submitted where no timestamp can be "
     "taken"},
    {Counter::kUnknownCalls, "unknown-calls",
     "graph API functions whose effect this version of cupti-trace cannot track"},
    {Counter::kCuptiTaken, "cupti-taken",
     "processes in which another profiler took over CUPTI's GPU records"},
    {Counter::kTimingStopped, "timing-stopped",
     "processes whose later GPU work was not timed, because CUPTI's buffers were full"},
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
