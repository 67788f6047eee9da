#include "analysis/findings/fault.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/naming.h"
#include "analysis/units.h"
#include "model/wait_calls.h"
#include "model/waits.h"

namespace ctrace {
namespace {

bool lacks_work(const Process& process, const Launch& launch) {
  const Executable* executable = process.executable(launch.executable);
  if (launch.timing != Timing::kByNode || executable == nullptr || process.is_light())
    return launch.timing == Timing::kNothing;
  std::vector<bool> ran(executable->layout.slots.size());
  for (const Work& work : process.work_of(launch)) {
    if (work.slot != kNone) ran[work.slot] = true;
  }
  for (uint32_t slot = 0; slot < ran.size(); ++slot) {
    if (!ran[slot] && executable->is_sure_to_give_work(slot, launch.moment.sequence)) return true;
  }
  return false;
}

// A wait for one stream or event says nothing of the kernels that still ran in others.
uint64_t unfinished_eager_kernels(const Process& process, Nanoseconds fault_time) {
  const auto succeeded_before = [&](const Call& call) {
    return call.returned && call.result == 0 && call.start <= fault_time;
  };
  Nanoseconds last_good_wait = -kNever;
  for (const Call& call : process.host.calls) {
    if (succeeded_before(call) && is_wait(process.strings.raw(call.name)))
      last_good_wait = std::max(last_good_wait, call.start);
  }
  std::unordered_set<Correlation> ruled_out;
  for (const Change& change : process.host.changes) {
    if (std::holds_alternative<record::NodeAdded>(change.record)) ruled_out.insert(change.moment.correlation);
  }
  // If a kernel had faulted before a wait, that wait would have failed.
  for (const Work& work : process.device.work) {
    if (!work.replayed() && work.end() < last_good_wait) ruled_out.insert(work.correlation);
  }
  const Waits waits(process);
  return static_cast<uint64_t>(std::ranges::count_if(process.host.calls, [&](const Call& call) {
    const std::string& name = process.strings.raw(call.name);
    return succeeded_before(call) && process.part.covers(call.correlation) &&
           (name.find("LaunchKernel") != std::string::npos ||
            name.find("LaunchCooperativeKernel") != std::string::npos) &&
           !ruled_out.contains(call.correlation) && waits.over_by(call) > fault_time;
  }));
}

// A few nodes by name, or their number.
std::string contents_of(const Process& process, const Executable& executable) {
  constexpr size_t kMostNames = 3;
  const size_t size = process.node_count(executable);
  if (size > std::min(kMostNames, executable.layout.slots.size()) || size == 0)
    return count_text(size, "node");
  std::string text;
  for (uint32_t slot = 0; slot < size; ++slot)
    text += (slot == 0 ? "" : "; ") + node_phrase(process, *executable.state_at(slot, kAtTheEnd).node);
  return text;
}

}  // namespace

std::vector<uint32_t> unfinished_launches(const Process& process, uint64_t before_sequence) {
  const Waits waits(process);
  std::vector<uint32_t> unfinished;
  for (uint32_t index = 0; index < process.device.launches.size(); ++index) {
    const Launch& launch = process.device.launches[index];
    if (launch.succeeded() && process.part.covers(launch.moment.correlation) &&
        launch.timing != Timing::kWhole && launch.moment.sequence < before_sequence &&
        waits.over_by(launch) == kNever && lacks_work(process, launch))
      unfinished.push_back(index);
  }
  return unfinished;
}

std::optional<Fault> fault_of(const Process& process) {
  const auto first = std::ranges::find_if(process.host.failures, is_sticky, &Failure::result);
  if (first == process.host.failures.end()) return std::nullopt;
  return Fault{.first = &*first,
               .in_flight = unfinished_launches(process, first->moment.sequence),
               .eager_in_flight = unfinished_eager_kernels(process, first->moment.time)};
}

std::vector<std::string> launch_lines(const Process& process, const std::vector<uint32_t>& launches,
                                      std::string_view prefix) {
  constexpr size_t kMostLines = 5;
  std::map<ExecutableId, size_t> counts;
  std::vector<const Executable*> newest_first;
  for (const uint32_t index : std::views::reverse(launches)) {
    const Executable* executable = process.executable(process.device.launches[index].executable);
    if (executable != nullptr && counts[executable->id]++ == 0) newest_first.push_back(executable);
  }
  std::vector<std::string> lines;
  for (const Executable* executable : newest_first | std::views::take(kMostLines)) {
    lines.push_back(fmt::format("{}: {} of {}, which contains {}", prefix,
                                count_text(counts[executable->id], "launch", "launches"),
                                graph_phrase(process, executable->graph), contents_of(process, *executable)));
  }
  if (newest_first.size() > kMostLines)
    lines.push_back(fmt::format("{}: launches of {}", prefix,
                                count_text(newest_first.size() - kMostLines, "more graph")));
  return lines;
}

}  // namespace ctrace
