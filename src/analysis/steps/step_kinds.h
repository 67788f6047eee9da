// Steps, grouped by the graphs that they launch.
#pragma once

#include <string>
#include <vector>

#include "analysis/statistics.h"
#include "analysis/steps/steps.h"

namespace ctrace {

struct StepKind {
  std::string name;                            // "eager", a graph's label, or "LABEL and 6 more graphs"
  std::vector<const Executable*> executables;  // of its first step, in the order of launch
  std::vector<const Step*> steps{};
  // From the steps that sampling did not slow. The sums are scaled up to all steps.
  Distribution times{};
  double total = 0;
  double idle = 0;
};

// Those that take the most time come first.
std::vector<StepKind> kinds_of(const Steps& steps);
// In the order of steps.all().
std::vector<const StepKind*> kind_of_each(const Steps& steps, const std::vector<StepKind>& kinds);

}  // namespace ctrace
