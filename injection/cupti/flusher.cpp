#include "injection/cupti/flusher.h"

#include <chrono>
#include <utility>

#include "injection/host/threads.h"

namespace ctrace::injection {

void Flusher::start() {
  buffers_.configure(cuda_.output.options.graph_trace == GraphTrace::kSampled);
  start_thread("cupti-trace", [this] { run(); });
}

bool Flusher::wait_for_next_period() {
  std::unique_lock lock(mutex_);
  if (std::exchange(requests_met_, requests_taken_) != requests_taken_) changed_.notify_all();
  changed_.wait_for(lock, Maintenance::kPeriod, [&] { return ending_ || requests_ != requests_taken_; });
  requests_taken_ = requests_;
  return !ending_;
}

void Flusher::collect() {
  std::unique_lock lock(mutex_);
  const uint64_t own = ++requests_;
  changed_.notify_all();
  changed_.wait_for(lock, std::chrono::seconds(1), [&] { return ending_ || requests_met_ >= own; });
}

// The other profiler is left to do as it would alone, and needs every kernel for that.
bool Flusher::has_lost_cupti() {
  clock_.now();
  if (!clock_.was_replaced() || std::exchange(lost_cupti_, true)) return lost_cupti_;
  cuda_.recorder.count(Counter::kCuptiTaken);
  cuda_.recorder.warn(
      "a profiler in the program, such as torch.profiler, has taken over CUPTI, so GPU work is no longer "
      "timed; calls and graphs are still recorded. To get GPU times, run without that profiler or "
      "use --engine=light");
  gate_.stop_graph_level_timing();
  return true;
}

// Where flushes wait for the program's synchronisations, one that makes none would fill the pool unnoticed.
// Each graph launch takes a sequence number.
uint64_t Flusher::count_undelivered() {
  if (!cupti_.quirks.flush_spoils_running_replays) return 0;
  const uint64_t records = activity_.records_delivered();
  const uint64_t a_period_ago = std::exchange(latest_sequence_, cuda_.recorder.last_sequence());
  if (std::exchange(records_, records) != records) sequence_ = a_period_ago;
  return latest_sequence_ - sequence_;
}

void Flusher::stop_timing_if_buffers_run_out() {
  if (!buffers_.has_just_run_out(gate_.has_switched(), activity_.records_delivered(), count_undelivered()))
    return;
  gate_.stop_graph_level_timing();
  activity_.stop();
  cuda_.recorder.count(Counter::kTimingStopped);
  cuda_.recorder.warn(
      "GPU work is no longer timed, because CUPTI's buffers are full: in sampled mode it keeps every timing "
      "record, and has room for " +
      std::to_string(buffers_.most_records()) +
      ". Calls and graphs are still recorded. For longer runs, use --graph-trace=graph or "
      "--graph-trace=node");
}

// CUPTI's own periodic flush delivers only full buffers, and a forced one spoils the times of running work.
void Flusher::run() {
  Gate::Slot& slot = gate_.add_thread();
  while (wait_for_next_period()) {
    gate_.begin_access(slot, Gate::Access::kRead);
    if (!has_lost_cupti()) gate_.flush_if_harmless(slot);
    gate_.end_access(slot);
    stop_timing_if_buffers_run_out();
    cuda_.rebuilds.renew();
    cuda_.allocators.attach_new_framework();
    maintenance_.run();
  }
  maintenance_.end();
  gate_.begin_access(slot, Gate::Access::kRead);
  if (!has_lost_cupti()) cupti_.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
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
