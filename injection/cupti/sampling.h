// Chooses, launch by launch, whether CUPTI times a replay at graph level or at node level.
//
// An executable that was timed at node level goes on writing its kernels' times to the same place in later
// replays, and CUPTI reads them only when it is flushed. So a sample is flushed when the program next waits,
// or else before the next graph-level replay. If it is still running then, that launch is timed at node level
// as well, which gives it a place of its own: that companion's times are overwritten instead of the sample's.
#pragma once

#include <atomic>

#include "injection/cuda/calls/driver_call.h"
#include "injection/cupti/gate.h"

namespace ctrace::injection {

class Sampling {
 public:
  Sampling(const Cupti& cupti, Gate& gate, Output& output) : cupti_(cupti), gate_(gate), output_(output) {}

  // Returns the mode in force, which is `node` where switching is not known to be safe.
  GraphTrace start();

  // Within the launch's access. Only launches inside a window count, and are sampled.
  void before_launch(Gate::Slot& slot, const DriverCall& call);

 private:
  bool fits_record_budget(Gate::Slot& slot, const LiveExecutable& executable, uint64_t launch);
  [[nodiscard]] bool wants_sample(const LiveExecutable& executable, uint64_t launch) const;
  bool collect_last_launch(Gate::Slot& slot, const LiveExecutable& executable);

  const Cupti& cupti_;
  Gate& gate_;
  Output& output_;
  std::atomic<bool> said_nodes_are_untimed_ = false;
};

}  // namespace ctrace::injection
