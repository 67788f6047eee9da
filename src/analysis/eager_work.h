// The GPU work outside graphs, summed by where it came from.
#pragma once

#include <map>
#include <vector>

#include "model/process.h"

namespace ctrace {

// Recognises work that belongs to Phase::kSetup.
class SetupWork {
 public:
  explicit SetupWork(const Process& process);

  [[nodiscard]] bool holds(const Origin& origin, Nanoseconds called) const;

 private:
  std::map<Nanoseconds, Nanoseconds> compilations_;  // start time -> the latest end of any begun by then
};

// An operation whose call stack was not sampled gets the origin of the last similar operation that was.
// Operations must therefore be passed in order.
class EagerOrigins {
 public:
  // `sampled` is the origin recorded for this launch, or 0.
  OriginId of(const Process& process, const Work& work, OriginId sampled);

 private:
  using Name = std::pair<WorkKind, uint32_t>;

  std::map<Name, OriginId> last_of_name_;
  std::map<std::pair<Name, uint64_t>, OriginId> last_of_size_;
};

// Operations of one name, origin and range.
struct EagerWork {
  const Work* first = nullptr;
  OriginId origin{};
  const std::string* range = nullptr;  // the innermost NVTX range around their calls
  bool is_setup = false;               // as Phase::kSetup
  uint64_t count = 0;
  uint64_t estimated = 0;  // how many of them were not sampled
  double time = 0;
  uint64_t bytes = 0;
};

std::vector<EagerWork> eager_work(const Process& process);

// 0 unless the call stack of this operation's launch was sampled.
OriginId origin_of_eager(const Process& process, const Work& work);

}  // namespace ctrace
