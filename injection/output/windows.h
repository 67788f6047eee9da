// Whether launches, eager work and ranges are being kept: time windows, capture ranges and `ctl`.
//
// A window filters what is written, not what CUPTI times: tracing that is enabled after an instantiation
// loses records.
#pragma once

#include <atomic>
#include <deque>
#include <limits>
#include <optional>
#include <string_view>

#include "injection/output/recorder.h"
#include "options/options.h"
#include "recording/control.h"

namespace ctrace::injection {

class Windows {
 public:
  Windows(Recorder& recorder, const WindowOptions& options) : recorder_(recorder), options_(options) {}

  // `run_began` is what a delay counts from.
  void start(Nanoseconds run_began);
  // Call often: windows that go by time open and close here.
  void follow_the_clock();
  // At exit: says so if none ever opened.
  void end();

  [[nodiscard]] bool is_open() const { return is_open_.load(std::memory_order_relaxed); }
  [[nodiscard]] uint64_t openings() const { return openings_.load(std::memory_order_relaxed); }
  // Whether `ctl nodes` is in force.
  [[nodiscard]] bool times_all_nodes() const { return times_all_nodes_.load(std::memory_order_relaxed); }

  // Call at the entry of each call. GPU work is kept if its call was, whenever it runs.
  bool keeps_call(Correlation call);
  // Work that names no call goes by its start.
  bool keeps_work(Correlation call, std::optional<Nanoseconds> start);

  // Both do nothing unless capture ranges are of that kind. NVTX's may nest; cudaProfilerStart's do not.
  void begin_capture_range(CaptureRange kind);
  void end_capture_range(CaptureRange kind);
  // `domain` is null for the default one.
  [[nodiscard]] bool is_capture_range(std::string_view name, const std::string* domain) const;

  void apply(const ControlRequest& request);

 private:
  static constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();

  // From some call or time on, things are kept or not. One word, so that it can be read without a lock.
  struct Edge {
    uint64_t from : 63;
    uint64_t open : 1;
  };

  // The newest ones: GPU records arrive soon after their work.
  class Edges {
   public:
    Edge add(uint64_t from, bool open);
    [[nodiscard]] bool is_open_at(uint64_t point) const;

   private:
    std::deque<Edge> edges_ = {{.from = 0, .open = 1}};
  };

  template <class Change>
  void change(Change apply_at);
  void open_for_the_duration(Nanoseconds time);
  void settle(Nanoseconds time);

  Recorder& recorder_;
  const WindowOptions& options_;

  // Written under the lock, and read without it.
  std::atomic<bool> is_open_ = true;
  std::atomic<bool> has_been_closed_ = false;
  std::atomic<bool> times_all_nodes_ = false;
  std::atomic<uint64_t> openings_ = 0;
  std::atomic<Edge> last_call_edge_ = Edge{.from = 0, .open = 1};

  Mutex<Lock::kWindows> mutex_;
  bool wanted_ = true;
  bool ever_opened_ = false;
  Nanoseconds earliest_ = 0;
  Nanoseconds opens_at_ = kNever;
  Nanoseconds closes_at_ = kNever;
  Nanoseconds nodes_until_ = 0;
  uint64_t ranges_kept_ = 0;
  int range_depth_ = 0;
  bool range_is_kept_ = false;
  Edges by_call_;
  Edges by_time_;
};

}  // namespace ctrace::injection
