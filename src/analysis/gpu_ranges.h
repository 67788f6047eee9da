// Projects NVTX ranges, modules and phases onto the GPU work that was launched inside them.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

struct GpuRange {
  const std::string* name = nullptr;
  bool from_capture = false;  // open when the nodes were captured, not when they were launched
  bool is_of_model = false;   // from capture too, but a phase, a module or a line
  uint32_t depth = 0;
  uint32_t device = 0;
  uint32_t stream = 0;
  Nanoseconds start = kNever;
  Nanoseconds end = -kNever;
  uint32_t launch = kNone;  // if from capture
};

// The ranges around eager work and graph launches. Sampled replays also get the ranges from capture time and
// the model's phases, modules and lines.
std::vector<GpuRange> gpu_ranges(const Process& process);

}  // namespace ctrace
