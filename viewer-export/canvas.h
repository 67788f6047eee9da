// One process's share of a timeline, and the parts that draw on it.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "analysis/findings/finding.h"
#include "model/process.h"
#include "viewer-export/detail.h"
#include "viewer-export/timeline_sink.h"

namespace ctrace {

struct Canvas {
  const Process& process;
  TimelineSink& sink;
  uint32_t pid;        // of its host threads
  Nanoseconds offset;  // from the process's times to the timeline's
  std::string prefix;  // for the names of its GPUs, where there are several processes
  std::function<uint32_t()> new_pid;
  uint64_t& arrows_used;
  const Detail& detail;

  [[nodiscard]] bool shows(Nanoseconds start, Nanoseconds duration = 0) const {
    return detail.shown.touches(offset + start, duration);
  }
  [[nodiscard]] bool shows_failure(Nanoseconds start, Nanoseconds duration = 0) const {
    return detail.asked.touches(offset + start, duration);
  }

  [[nodiscard]] bool shows_nodes_of(uint32_t launch) const {
    const auto without = detail.without_nodes.find(&process);
    return without == detail.without_nodes.end() || !without->second[launch];
  }

  // A thread's Vulkan calls and labels get a track beside its CUDA calls and ranges, with which they need not
  // nest.
  [[nodiscard]] Track host_track(uint32_t tid) const {
    return {.pid = pid, .tid = process.identity.vulkan ? tid + (1U << 24U) : tid};
  }

  // Sets aside a run of arrow ids, and returns the first.
  [[nodiscard]] uint64_t reserve_arrows(uint64_t count) const {
    return std::exchange(arrows_used, arrows_used + count) + 1;
  }
};

// The ids of the arrows that leave host calls.
using CallArrows = std::vector<std::pair<Correlation, uint64_t>>;

using PlacedFinding = std::pair<const Finding*, Moment>;

void draw_host(const Canvas& canvas, const CallArrows& arrows, std::span<const PlacedFinding> findings);
void draw_annotations(const Canvas& canvas, const std::function<Track(ThreadId)>& track_of);

}  // namespace ctrace
