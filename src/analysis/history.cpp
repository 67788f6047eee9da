#include "analysis/history.h"

#include <tuple>

#include "recording/histogram.h"

namespace ctrace {

std::map<ExecutableId, History> histories_of(const Process& process) {
  std::map<std::tuple<ExecutableId, bool, Correlation>, const record::Histogram*> latest;
  for (const record::Histogram& histogram : process.coverage.histograms) {
    const record::Histogram*& known = latest[{histogram.executable, histogram.by_node, histogram.first}];
    if (known == nullptr || known->count < histogram.count) known = &histogram;
  }
  std::map<std::pair<ExecutableId, bool>, History> both;
  for (const auto& [key, histogram] : latest) {
    if (process.coverage.evicted_bytes != 0)
      add_histogram(both[{histogram->executable, histogram->by_node}].histogram, *histogram);
  }
  std::map<std::pair<ExecutableId, bool>, Correlation> counted_until;
  for (const auto& [key, history] : both) counted_until[key] = history.histogram.last;
  for (const Launch& launch : process.device.launches) {
    if (launch.timing != Timing::kWhole && launch.timing != Timing::kByNode) continue;
    const std::pair key(launch.executable, launch.timing == Timing::kByNode);
    History& history = both[key];
    ++history.held;
    if (launch.from_device || launch.moment.correlation > counted_until[key])
      add_replay(
          history.histogram,
          {.correlation = launch.moment.correlation, .start = launch.start, .duration = launch.duration});
  }
  std::map<ExecutableId, History> typical;
  for (const auto& [key, history] : both) {
    const auto [entry, added] = typical.try_emplace(key.first, history);
    if (!added) entry->second.samples = history.histogram.count;
  }
  return typical;
}

}  // namespace ctrace
