// Sums the GPU time of replays and of eager work by keys that the caller chooses.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "analysis/eager_work.h"
#include "analysis/hardware_counters.h"

namespace ctrace {

// A node, or a set of similar eager operations.
struct TimedPart {
  const Process& process;
  const Origin& origin;
  std::string name;          // the kernel's, or "memcpy" or "memset"
  const std::string* range;  // the innermost
};
TimedPart timed_part(const Process& process, const Node& node);

struct TimeSum {
  double replayed = 0;  // over all launches
  double by_node = 0;   // the same from each node's own median, so that parts add up to the whole
  double in_steps = 0;  // the part of `by_node` from launches in the program's steps
  double eager = 0;
  double backward = 0;  // of `by_node` and `eager`
  size_t nodes = 0;
  size_t samples = 0;
  size_t launches = 0;       // of the executables that hold any of the nodes
  Nanoseconds min = kNever;  // in one of their replays
  Nanoseconds max = 0;
  uint64_t eager_operations = 0;
  double bytes = 0;
  CounterTotals counters;  // of the replayed time that has any
  bool has_kernels = false;
  std::map<std::string, double> modules;  // the time in each

  [[nodiscard]] double total() const { return replayed + eager; }
};

class TimeSums {
 public:
  // A part counts for each of its keys, and once for `whole`.
  using KeysOf = std::function<std::set<std::string>(const TimedPart& part)>;
  explicit TimeSums(KeysOf keys_of) : keys_of_(std::move(keys_of)) {}

  void add(const Profile& profile, size_t in_steps = 0);  // how many of its launches were in steps
  void add(const Process& process, const EagerWork& work);
  // Replaces `replayed` with `by_node`, so that nested keys, such as modules, add up.
  void make_additive();

  std::map<std::string, TimeSum> by_key;
  TimeSum whole;
  size_t launches_in_steps = 0;
  size_t steps = 0;              // that `in_steps` covers; the caller counts them
  double needs_recompiling = 0;  // the time whose exact origin needs --recompile
  uint64_t estimated = 0;        // eager operations whose origin was copied from a similar one

 private:
  std::vector<TimeSum*> sums_for(const TimedPart& part, double time, double bytes);

  KeysOf keys_of_;
};

}  // namespace ctrace
