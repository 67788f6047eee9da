#include "injection/cupti/flusher.h"

#include <chrono>

#include "injection/host/threads.h"

namespace ctrace::injection {

void Flusher::start() {
  start_thread("cupti-trace", [this] { run(); });
}

bool Flusher::wait_for_next_period() {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, Maintenance::kPeriod, [&] { return ending_; });
}

// CUPTI's own periodic flush delivers only full buffers, and a forced one spoils the times of running work.
void Flusher::run() {
  Gate::Slot& slot = gate_.add_thread();
  while (wait_for_next_period()) {
    gate_.begin_access(slot, Gate::Access::kRead);
    gate_.flush_if_harmless(slot);
    gate_.end_access(slot);
    maintenance_.run();
  }
  maintenance_.end();
  gate_.begin_access(slot, Gate::Access::kRead);
  cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  gate_.remove_thread(slot);
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

bool Flusher::end() {
  constexpr std::chrono::seconds kPatience{3};
  constexpr int kMostExtensions = 10;
  std::unique_lock lock(mutex_);
  ending_ = true;
  changed_.notify_all();
  for (int extension = 0; extension < kMostExtensions; ++extension) {
    const uint64_t before = activity_.records_delivered();
    if (changed_.wait_for(lock, kPatience, [&] { return ended_; })) return true;
    if (activity_.records_delivered() == before) break;
  }
  return false;
}

}  // namespace ctrace::injection
