// The GPUs' side of a timeline: replays, their work and edges, eager work, and counters.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "viewer-export/canvas.h"
#include "viewer-export/gpu_tracks.h"
#include "viewer-export/work_styles.h"

namespace ctrace {

class GpuTimeline {
 public:
  explicit GpuTimeline(const Canvas& canvas);

  // The host's side must be drawn first, with these.
  [[nodiscard]] CallArrows arrows_from_calls() const;
  void draw();

 private:
  // The edges between the nodes that ran, kept while the same ones run.
  struct Edges {
    Precedence precedence;
    std::vector<bool> ran;
    std::vector<std::vector<Precedence::Edge>> before;
  };

  [[nodiscard]] bool follows_its_call(Correlation correlation, Nanoseconds start) const;
  [[nodiscard]] bool shows(const Launch& launch) const;
  [[nodiscard]] bool has_arrow(const Launch& launch) const;
  [[nodiscard]] bool has_arrow(const Work& work) const;
  const Edges& edges_of(const Executable& executable, const Launch& launch);
  void draw_launch(uint32_t index, std::span<const Arrow> to_device_launches);
  void draw_replayed_work(const Launch& launch);
  void draw_work(size_t index, Correlation correlation, std::span<const Arrow> in,
                 std::span<const Arrow> out);
  void draw_graph_memory() const;
  void draw_counters(const Launch& launch, uint32_t pid) const;

  const Canvas& canvas_;
  const Process& process_;
  std::vector<GpuRange> ranges_;
  GpuTracks tracks_;
  WorkStyles work_styles_;
  uint64_t first_launch_arrow_;
  uint64_t first_work_arrow_;
  std::map<std::tuple<ExecutableId, Timing, GraphId, std::optional<DeviceLaunchMode>>, Style> launch_styles_;
  std::unordered_map<ExecutableId, Edges> edges_;
  std::vector<std::vector<Arrow>> arrows_in_;  // by position in the launch being drawn
  std::vector<std::vector<Arrow>> arrows_out_;
};

}  // namespace ctrace
