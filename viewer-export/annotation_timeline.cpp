// NVTX ranges and marks on the host's threads.
#include <algorithm>
#include <map>

#include "viewer-export/canvas.h"

namespace ctrace {

// A range is drawn on its thread's track if it nests there. A range that partly overlaps another, or whose
// end lies inside a call (it was ended by another thread), gets a track beside it.
void draw_annotations(const Canvas& canvas, const std::function<Track(ThreadId)>& track_of) {
  constexpr uint32_t kFirstSpareTid = 1U << 23U;  // above all of Linux's
  constexpr size_t kDeepest = 200;
  const Process& process = canvas.process;
  if (process.host.annotations.empty()) return;
  std::map<ThreadId, std::vector<const Call*>> calls;
  for (const Call& call : process.host.calls) calls[call.thread].push_back(&call);
  const auto is_inside_call = [&](ThreadId thread, Nanoseconds time) {
    const auto next = std::ranges::lower_bound(calls[thread], time, {}, &Call::start);
    return next != calls[thread].begin() && (*std::prev(next))->end() > time;
  };

  struct Lane {
    Track track;
    std::vector<Nanoseconds> open_ends;
  };
  std::map<ThreadId, std::vector<Lane>> lanes;
  uint32_t spare_tid = kFirstSpareTid;
  for (const record::Annotation& annotation : process.host.annotations) {
    if (!canvas.shows(annotation.start, annotation.duration)) continue;
    Style style{.category = "user_annotation", .name = annotation.text};
    if (!annotation.domain.empty()) style.arguments["domain"] = annotation.domain;
    std::vector<Lane>& own = lanes[annotation.thread];
    if (own.empty()) own.push_back({.track = track_of(annotation.thread), .open_ends = {}});
    if (annotation.mark) {
      canvas.sink.instant(style, own.front().track, canvas.offset + annotation.start);
      continue;
    }
    const Nanoseconds end = annotation.start + annotation.duration;
    auto lane = std::find_if(
        own.begin() + (is_inside_call(annotation.thread, end) ? 1 : 0), own.end(), [&](Lane& one) {
          while (!one.open_ends.empty() && one.open_ends.back() <= annotation.start) one.open_ends.pop_back();
          return one.open_ends.empty() || (one.open_ends.back() >= end && one.open_ends.size() < kDeepest);
        });
    if (lane == own.end()) {
      lane = own.insert(lane, {.track = canvas.host_track(spare_tid++), .open_ends = {}});
      canvas.sink.thread(lane->track, "more ranges of thread " + std::to_string(number(annotation.thread)));
    }
    lane->open_ends.push_back(end);
    canvas.sink.slice(
        style,
        {.track = lane->track, .start = canvas.offset + annotation.start, .duration = annotation.duration});
  }
}

}  // namespace ctrace
