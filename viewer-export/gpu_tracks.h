// Gives each launch and each piece of GPU work a track on which it overlaps nothing.
//
// Perfetto drops or misplaces slices that overlap in part, so a stream gets as many lanes as it needs.
// A replay's work is drawn under the stream that it was launched into, whichever the driver ran it on.
#pragma once

#include <map>
#include <vector>

#include "analysis/gpu_ranges.h"
#include "viewer-export/canvas.h"

namespace ctrace {

class GpuTracks {
 public:
  // Declares the GPUs and their tracks to the sink.
  GpuTracks(const Canvas& canvas, const std::vector<GpuRange>& ranges);

  [[nodiscard]] Track of_launch(size_t launch) const { return track(launch_places_[launch]); }
  [[nodiscard]] Track of_work(size_t work) const { return track(work_places_[work]); }
  [[nodiscard]] Track of_range(size_t range) const { return track(range_places_[range]); }
  // The host's own pid for a GPU that ran nothing.
  [[nodiscard]] uint32_t pid_of(uint32_t device) const;

 private:
  enum class RowKind : uint8_t { kHostRanges, kReplays, kDeviceLaunches, kCaptureRanges, kModel, kWork };
  struct RowKey {
    uint32_t device;
    uint32_t stream;
    RowKind kind;
    uint32_t depth = 0;
    auto operator<=>(const RowKey&) const = default;
  };
  struct Row {
    std::vector<Nanoseconds> free_from;  // by lane
    Track first;
  };
  struct Place {
    uint32_t row = 0;
    uint32_t lane = 0;
  };

  Place place(const RowKey& key, Nanoseconds start, Nanoseconds duration);
  void declare();
  [[nodiscard]] Track track(Place place) const {
    const Track first = rows_[place.row].first;
    return {.pid = first.pid, .tid = first.tid + place.lane};
  }

  const Canvas& canvas_;
  std::map<RowKey, uint32_t> row_numbers_;
  std::vector<Row> rows_;
  std::map<uint32_t, uint32_t> pids_;
  std::vector<Place> launch_places_;
  std::vector<Place> work_places_;
  std::vector<Place> range_places_;
};

}  // namespace ctrace
