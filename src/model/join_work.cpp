#include <algorithm>
#include <map>
#include <unordered_map>

#include "model/load_stages.h"

namespace ctrace {
namespace {

using LaunchIndex = std::unordered_map<Correlation, uint32_t>;

uint32_t find_launch(const LaunchIndex& index, Correlation correlation) {
  const auto found = index.find(correlation);
  return found == index.end() ? kNone : found->second;
}

void time_whole(Launch& launch, const record::GpuSpan& span) {
  launch.timing = Timing::kWhole;
  launch.start = span.start.value_or(0);
  launch.duration = span.duration;
  launch.device = span.device;
}

void tie_by_id(Process& process, const LaunchIndex& index) {
  const Executable* executable = nullptr;
  Correlation correlation{};
  uint32_t launch = kNone;
  for (Work& work : process.device.work) {
    if (!work.replayed()) continue;
    if (executable == nullptr || executable->id != work.executable())
      executable = process.executable(work.executable());
    if (correlation != work.correlation) launch = find_launch(index, correlation = work.correlation);
    if (launch != kNone && process.device.launches[launch].executable == work.executable())
      work.launch = launch;
    if (executable != nullptr) work.slot = executable->slot_running_as(index_of(work.running_as));
  }
}

void time_by_node(Process& process) {
  const auto key = [](const Work& work) { return std::tuple(work.launch, work.start, work.running_as); };
  if (!std::ranges::is_sorted(process.device.work, {}, key)) std::ranges::sort(process.device.work, {}, key);
  for (size_t position = 0; const Work& work : process.device.work) {
    if (work.launch == kNone) break;
    Launch& launch = process.device.launches[work.launch];
    if (launch.work_count++ == 0) {
      launch.timing = Timing::kByNode;
      launch.first_work = position;
      launch.start = work.start;
      launch.duration = 0;
      launch.device = work.device;
    }
    launch.duration = std::max(launch.duration, work.end() - launch.start);
    ++position;
  }
}

// CUPTI names the launching executable, not its launch. That is the last one to have started. It names
// none if the launcher had node-level timing, so such launches are listed under 0 as well.
void add_device_launches(Process& process, std::vector<record::DeviceGraphRan> ran) {
  if (ran.empty()) return;
  std::ranges::sort(ran, {}, [](const record::DeviceGraphRan& one) { return one.span.start; });
  std::map<std::pair<ExecutableId, Nanoseconds>, uint32_t> started;
  for (uint32_t i = 0; i < process.device.launches.size(); ++i) {
    const Launch& launch = process.device.launches[i];
    if (launch.timing == Timing::kNothing) continue;
    started[{launch.executable, launch.start}] = i;
    if (launch.timing != Timing::kWhole) started[{ExecutableId{}, launch.start}] = i;
  }
  for (const record::DeviceGraphRan& one : ran) {
    Launch launch{.moment = {}, .executable = one.executable, .from_device = one.mode};
    time_whole(launch, one.span);
    const auto before = std::make_reverse_iterator(started.upper_bound({one.launcher, launch.start}));
    if (before != started.rend() && before->first.first == one.launcher) {
      launch.launcher = before->second;
      launch.moment = process.device.launches[launch.launcher].moment;
      launch.stream = process.device.launches[launch.launcher].stream;
    } else {
      process.count(Counter::kWorkWithoutLaunch);
    }
    started[{launch.executable, launch.start}] = static_cast<uint32_t>(process.device.launches.size());
    process.device.launches.push_back(launch);
  }
}

// With node-level timing, a graph produces no record if it has only host nodes, or skips all its bodies.
bool must_give_records(const Executable& executable, const Launch& launch) {
  for (uint32_t slot = 0; slot < executable.layout.slots.size(); ++slot) {
    if (executable.is_sure_to_give_work(slot, launch.moment.sequence)) return true;
  }
  return false;
}

void count_oddities(Process& process) {
  for (const Launch& launch : process.device.launches) {
    if (!launch.succeeded()) continue;
    const Executable* executable = process.executable(launch.executable);
    if (executable == nullptr) {
      process.count(Counter::kUnmatchedIds);
    } else if (launch.timing == Timing::kNothing) {
      if (must_give_records(*executable, launch)) process.count(Counter::kLaunchesWithoutWork);
    } else if (launch.start < launch.moment.time) {
      process.count(Counter::kWorkBeforeItsCall);
    }
  }
  for (const Work& work : process.device.work) {
    if (work.certainty == Certainty::kAmbiguous) process.count(Counter::kAmbiguousLaunches);
    if (work.replayed()) {
      if (work.slot == kNone) process.count(Counter::kWorkWithoutNode);
      if (work.launch == kNone) process.count(Counter::kWorkWithoutLaunch);
    } else if (const Call* call = process.call(work.correlation);
               call != nullptr && work.start < call->start) {
      process.count(Counter::kWorkBeforeItsCall);
    }
  }
}

void list_launches(Process& process, size_t first) {
  for (size_t i = first; i < process.device.launches.size(); ++i) {
    const auto executable = process.built.executables.find(process.device.launches[i].executable);
    if (executable != process.built.executables.end())
      executable->second.launches.push_back(static_cast<uint32_t>(i));
  }
}

}  // namespace

void join_work(Process& process, Replays replays) {
  LaunchIndex index(process.device.launches.size());
  for (uint32_t i = 0; i < process.device.launches.size(); ++i)
    index[process.device.launches[i].moment.correlation] = i;
  index.erase(Correlation{});
  for (const record::GraphRan& ran : replays.from_host) {
    if (const uint32_t launch = find_launch(index, ran.span.correlation); launch != kNone) {
      time_whole(process.device.launches[launch], ran.span);
    } else {
      process.count(Counter::kWorkWithoutLaunch);
    }
  }
  list_launches(process, 0);
  tie_by_id(process, index);
  disown_mislabelled_work(process);
  infer_launches(process);
  correct_updated_bodies(process);
  bound_overwritten_samples(process, replays);
  for (const auto& [call, operations] : replays.untimed) process.count(Counter::kUntimedWork, operations);
  for (const record::NodesRan& ran : replays.instrumented)
    add_instrumented_work(process, ran, find_launch(index, ran.span.correlation));
  time_by_node(process);
  const size_t from_host = process.device.launches.size();
  add_device_launches(process, replays.from_device);
  list_launches(process, from_host);
  count_oddities(process);
  list_untimed_work(process);
}

}  // namespace ctrace
