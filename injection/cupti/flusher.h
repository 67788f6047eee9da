// The thread that collects GPU records from CUPTI while the program runs.
#pragma once

#include <condition_variable>

#include "injection/cupti/activity.h"
#include "injection/cupti/gate.h"
#include "injection/output/maintenance.h"

namespace ctrace::injection {

class Flusher {
 public:
  Flusher(const Cupti& cupti, Gate& gate, const Activity& activity, Maintenance& maintenance)
      : cupti_(cupti), gate_(gate), activity_(activity), maintenance_(maintenance) {}

  void start();
  // Collects everything, finished or not, and ends the thread. False if CUPTI stopped delivering first.
  bool end();

 private:
  bool wait_for_next_period();
  void run();

  const Cupti& cupti_;
  Gate& gate_;
  const Activity& activity_;
  Maintenance& maintenance_;
  Mutex<Lock::kLeaf> mutex_;
  std::condition_variable_any changed_;
  bool ending_ = false;
  bool ended_ = false;
};

}  // namespace ctrace::injection
