// How much of a process's work is in graphs.
#pragma once

#include "analysis/steps/step_kinds.h"

namespace ctrace {

struct GraphCoverage {
  size_t steps = 0;
  size_t graph_steps = 0;  // with at least one launch
  size_t warm_up = 0;
  double step_time = 0;
  double eager_step_time = 0;
  double idle_time = 0;  // of the GPU, in step_time
  // The sums of the times of kernels, copies and memsets: in the steps or, if there are none, in the whole
  // run.
  double in_graphs = 0;
  double eager = 0;
  size_t untimed_launches = 0;
  bool lacks_eager_times = false;

  GraphCoverage() = default;
  GraphCoverage(const Steps& found, std::span<const StepKind> kinds);
  // Without the warm-up and the steps' own times.
  GraphCoverage(const Steps& found, std::span<const Step* const> some);

  GraphCoverage& operator+=(const GraphCoverage& other);
  [[nodiscard]] bool has_share() const {
    return !lacks_eager_times && in_graphs + eager > 0 && (untimed_launches == 0 || in_graphs > 0);
  }
  [[nodiscard]] double share() const { return in_graphs / (in_graphs + eager); }
};

enum class GraphUse : uint8_t { kNeverLaunched, kOnlyInWarmUp };
// Executables without nodes are left out, and the result is empty if the recording lacks some launches. An
// executable that is only launched before the steps is unused if the steps launch others from the same source
// line.
std::map<ExecutableId, GraphUse> unused_executables(const Steps& found);

}  // namespace ctrace
