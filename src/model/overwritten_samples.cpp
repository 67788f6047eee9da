// A replay timed at graph level overwrites the kernel times of the executable's last sampled replay, if CUPTI
// has not read them yet (injection/replay_timing.h). Replays of one executable never overlap, so times that
// extend into the next replay reveal the overwrite. Only the first start time is never overwritten.
#include <algorithm>
#include <map>

#include "model/load_stages.h"
#include "model/waits.h"

namespace ctrace {
namespace {

struct Extent {
  Nanoseconds start = kNever;
  Nanoseconds end = -kNever;
  uint32_t device = 0;
};

// By launch: the start of its executable's next graph-level replay, for each launch that was overwritten.
std::map<uint32_t, Nanoseconds> find_overwritten(const Process& process, const Replays& replays,
                                                 const std::vector<Extent>& extents) {
  std::map<uint32_t, Nanoseconds> overwritten;
  for (const auto& [id, executable] : process.built.executables) {
    uint32_t previous = kNone;
    const auto followed_at = [&](Nanoseconds start) {
      if (previous != kNone &&
          (extents[previous].end > start ||
           replays.with_untimed_kernel.contains(process.device.launches[previous].moment.correlation)))
        overwritten[previous] = start;
    };
    for (const uint32_t index : executable.launches) {
      const Launch& launch = process.device.launches[index];
      if (launch.timing == Timing::kWhole) followed_at(launch.start);
      if (launch.succeeded()) previous = extents[index].start == kNever ? kNone : index;
    }
    if (const auto next = process.part.next_replays.find(id); next != process.part.next_replays.end())
      followed_at(next->second);
  }
  return overwritten;
}

}  // namespace

void bound_overwritten_samples(Process& process, Replays& replays) {
  std::vector<Extent> extents(process.device.launches.size());
  for (const Work& work : process.device.work) {
    if (work.launch != kNone)
      extents[work.launch] = {.start = std::min(extents[work.launch].start, work.start),
                              .end = std::max(extents[work.launch].end, work.end()),
                              .device = work.device};
  }
  const std::map<uint32_t, Nanoseconds> overwritten = find_overwritten(process, replays, extents);
  if (overwritten.empty()) return;
  std::erase_if(process.device.work, [&](const Work& work) { return overwritten.contains(work.launch); });

  // Such a launch was still running when the next was issued, so it ended as the next thing in its stream
  // began.
  std::map<uint32_t, std::vector<Nanoseconds>> starts;
  for (const Work& work : process.device.work) {
    if (!work.replayed()) starts[work.stream].push_back(work.start);
  }
  for (size_t i = 0; i < extents.size(); ++i) {
    const Launch& launch = process.device.launches[i];
    starts[launch.stream].push_back(launch.timing == Timing::kWhole ? launch.start : extents[i].start);
  }
  for (auto& [stream, times] : starts) std::ranges::sort(times);
  const Waits waits(process);
  for (const auto& [index, next_replay] : overwritten) {
    Launch& launch = process.device.launches[index];
    replays.untimed.erase(launch.moment.correlation);
    if (extents[index].start >= next_replay) continue;
    launch.timing = Timing::kBounded;
    launch.start = extents[index].start;
    launch.device = extents[index].device;
    const std::vector<Nanoseconds>& times = starts[launch.stream];
    const auto next = std::ranges::upper_bound(times, launch.start);
    launch.duration = std::max<Nanoseconds>(
        std::min({next_replay, next == times.end() ? kNever : *next, waits.over_by(launch)}) - launch.start,
        0);
  }
}

}  // namespace ctrace
