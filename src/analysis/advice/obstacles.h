// What in a region of eager work would break its capture, or make a replay of it wrong.
#pragma once

#include <set>

#include "analysis/advice/regions.h"

namespace ctrace {

class CaptureObstacles {
 public:
  explicit CaptureObstacles(const Process& process);

  void add(const UntracedStep& step, const Region& region);
  // A line of evidence for each kind of obstacle at each source line, or a line that says there are none.
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  void note(std::string_view what, OriginId origin, std::string_view remedy);

  const Process& process_;
  bool is_pytorch_;  // which captures on a stream of its own, and may allocate meanwhile
  std::set<std::pair<std::string_view, OriginId>> seen_;
  std::vector<std::string> lines_;
  // Hashes of the kernels and their grids. Kept by the step's graph, since each graph is for one size
  // already.
  std::map<ExecutableId, std::set<uint64_t>> variants_;
  size_t steps_ = 0;
};

}  // namespace ctrace
