// Windows and the size limit cut through a run. Each thread's chunks are dropped on their own, so the older
// edge is ragged, and so is the newer one of a file whose chunks are reused while it is read.
#include <algorithm>
#include <unordered_set>

#include "model/load_stages.h"

namespace ctrace {
namespace {

std::vector<Period> periods_of(const Process& process, Replays& replays) {
  std::ranges::stable_sort(replays.windows, {}, &record::Window::time);
  replays.windows.push_back({.time = process.coverage.last_time, .open = false});
  std::vector<Period> periods;
  // A process that starts outside a window says so before its first call.
  const bool starts_closed =
      process.coverage.windowed &&
      (process.host.calls.empty() || replays.windows.front().time <= process.host.calls.front().start);
  std::optional<Nanoseconds> opened =
      starts_closed ? std::nullopt : std::optional(process.coverage.first_time);
  for (const record::Window& window : replays.windows) {
    if (window.open && !opened) opened = window.time;
    if (window.open || !opened) continue;
    const Period period{.start = std::max(*opened, replays.evicted_until), .end = window.time};
    if (period.start <= period.end) periods.push_back(period);
    opened.reset();
  }
  return periods;
}

void drop_gpu_records(Process& process, Replays& replays, const auto& is_dropped) {
  std::erase_if(process.device.work,
                [&](const Work& work) { return is_dropped(work.correlation, work.start, work.replayed()); });
  const auto is_dropped_replay = [&](const auto& ran) {
    return is_dropped(ran.span.correlation, ran.span.start.value_or(0), true);
  };
  std::erase_if(replays.from_host, is_dropped_replay);
  std::erase_if(replays.instrumented, is_dropped_replay);
  std::erase_if(replays.from_device, is_dropped_replay);
}

void trim_older_edge(Process& process, Replays& replays) {
  const auto whole = std::ranges::find_if(
      process.host.calls, [&](const Call& call) { return call.start > replays.evicted_until; });
  const Correlation first = whole == process.host.calls.end() ? Correlation{UINT64_MAX} : whole->correlation;
  std::erase_if(process.host.changes, [&](const Change& change) {
    return change.is_evictable && change.moment.time <= replays.evicted_until;
  });
  drop_parts_of_evicted_rebuilds(process);
  std::unordered_set<Correlation> durable;
  for (const Change& change : process.host.changes) durable.insert(change.moment.correlation);
  std::erase_if(process.host.calls, [&](const Call& call) {
    return call.correlation < first && call.returned && !is_failure(call.result) &&
           !durable.contains(call.correlation);
  });
  std::erase_if(process.device.launches, [&](const Launch& launch) {
    return launch.succeeded() && launch.moment.correlation < first;
  });
  std::erase_if(process.host.annotations, [&](const record::Annotation& range) {
    return range.start + range.duration <= replays.evicted_until;
  });
  std::erase_if(replays.untimed, [&](const auto& entry) { return entry.first < first; });
  drop_gpu_records(process, replays, [&](Correlation call, Nanoseconds start, bool /*replayed*/) {
    return call == Correlation{} ? start <= replays.evicted_until : call < first;
  });
}

void trim_newer_edge(Process& process, Nanoseconds until) {
  const auto is_later = [&](const auto& item) { return item.moment.time > until; };
  std::erase_if(process.host.changes, is_later);
  std::erase_if(process.device.launches, is_later);
  std::erase_if(process.host.calls, [&](const Call& call) { return call.start > until; });
}

void drop_work_of_other_launches(Process& process, Replays& replays) {
  std::unordered_set<Correlation> kept(process.device.launches.size());
  for (const Launch& launch : process.device.launches) kept.insert(launch.moment.correlation);
  drop_gpu_records(process, replays, [&](Correlation call, Nanoseconds /*start*/, bool replayed) {
    return replayed && call != Correlation{} && !kept.contains(call);
  });
}

}  // namespace

void trim_to_periods(Process& process, Replays& replays) {
  process.coverage.periods = periods_of(process, replays);
  if (process.coverage.evicted_bytes != 0) {
    trim_older_edge(process, replays);
    trim_newer_edge(process, replays.read_at);
  }
  if (!process.has_all_launches() || process.status.running) drop_work_of_other_launches(process, replays);
}

}  // namespace ctrace
