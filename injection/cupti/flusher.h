// The thread that collects GPU records from CUPTI while the program runs.
#pragma once

#include <condition_variable>

#include "injection/cupti/activity.h"
#include "injection/cupti/clock.h"
#include "injection/cupti/device_buffers.h"
#include "injection/cupti/gate.h"
#include "injection/output/maintenance.h"

namespace ctrace::injection {

class Flusher {
 public:
  Flusher(const Cupti& cupti, CuptiClock& clock, Gate& gate, Activity& activity, Maintenance& maintenance,
          CudaState& cuda)
      : cupti_(cupti),
        clock_(clock),
        gate_(gate),
        activity_(activity),
        maintenance_(maintenance),
        cuda_(cuda) {}

  void start();
  // Has the thread collect now, and waits a second at most for that.
  void collect();
  // Collects everything, finished or not, and ends the thread. False if CUPTI stopped delivering first.
  bool end();

 private:
  bool wait_for_next_period();
  bool has_lost_cupti();
  uint64_t count_undelivered();
  void stop_timing_if_buffers_run_out();
  void run();

  const Cupti& cupti_;
  CuptiClock& clock_;
  Gate& gate_;
  Activity& activity_;
  Maintenance& maintenance_;
  CudaState& cuda_;
  DeviceBuffers buffers_{cupti_};
  bool lost_cupti_ = false;
  uint64_t latest_sequence_ = 0;
  // As they stood when records last arrived.
  uint64_t records_ = 0;
  uint64_t sequence_ = 0;
  Mutex<Lock::kLeaf> mutex_;
  std::condition_variable_any changed_;
  uint64_t requests_ = 0;  // of collect()
  uint64_t requests_taken_ = 0;
  uint64_t requests_met_ = 0;
  bool ending_ = false;
  bool ended_ = false;
};

}  // namespace ctrace::injection
