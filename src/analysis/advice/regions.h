// The regions of eager work in a step, and what capturing one would gain.
#pragma once

#include "analysis/advice/advisor.h"

namespace ctrace {

// Positions in a step.
struct Region {
  size_t first = 0;
  size_t end = 0;

  [[nodiscard]] size_t size() const { return end - first; }
};

// The eager work before, between and after a step's graph launches, without each launch's input copies.
std::vector<Region> eager_regions(const Process& process, const UntracedStep& step);
// The copies on the GPU that lead up to the launch at that position.
Region input_copies(const Process& process, const UntracedStep& step, size_t launch);

struct CaptureGain {
  double time = 0;
  Region region;  // without the ends that gain nothing
};
// Assumes one graph for the work between each two waits, and that a node with the gap before it takes as long
// as the eager kernel did.
CaptureGain gain_of_capturing(const UntracedStep& step, const Region& region);

}  // namespace ctrace
