// Times replays by an event before and after each. A thread of ours reads those that the GPU has reached, and
// waits for none.
#pragma once

#include <condition_variable>
#include <deque>

#include "injection/output/output.h"
#include "injection/wrappers/replay_markers.h"

namespace ctrace::injection {

class ReplayTimer {
 public:
  struct Replay {
    SharedContext context;  // null if it is not timed
    CUevent start = nullptr;
    CUevent end = nullptr;
    Nanoseconds launched = 0;  // no later than its start
    ExecutableId executable{};
    Correlation correlation{};
    uint32_t stream = 0;
    bool kept = true;
    std::shared_ptr<Sample> sample{};
  };

  ReplayTimer(const DriverApi& api, Output& output) : api_(api), output_(output) {}

  void start();
  // At exit: reads those that have ended. False if the driver did not answer in time.
  bool end();

  // Around the launch call, with the replay's context set. The stream must not be capturing.
  void before_launch(Replay& replay, CUstream stream);
  void after_launch(Replay replay, CUstream stream, bool succeeded);

  // Around a call that may end a context, and its events with it.
  void pause();
  void resume();

 private:
  // The GPU's time in one context, which events give only as differences.
  struct Timeline {
    SharedContext context;
    CUevent base = nullptr;
    Nanoseconds base_time = 0;  // on the recording's clock
    std::deque<Replay> waiting;
  };
  struct Measured {
    Replay replay;
    Nanoseconds start;  // from the base
    Nanoseconds duration;
  };

  void run();
  size_t collect();
  std::vector<Measured> measure(Timeline& timeline);
  void write(const Measured& measured, Nanoseconds start, std::vector<TimedReplay>& for_histograms);
  void recycle(const Context& context, std::span<const CUevent> events);
  bool wait_for_collection(std::unique_lock<Mutex<Lock::kLeaf>>& lock);

  const DriverApi& api_;
  Output& output_;
  std::map<uint32_t, Timeline> timelines_;  // by the context's number; only our thread uses them

  Mutex<Lock::kLeaf> mutex_;  // guards the rest, and is never held while the driver is called
  std::condition_variable_any changed_;
  std::vector<Replay> launched_;
  std::map<uint32_t, std::vector<CUevent>> spare_;
  size_t unread_ = 0;
  int pauses_ = 0;
  bool is_collecting_ = false;
  uint64_t collections_asked_ = 0;
  uint64_t collections_done_ = 0;
  bool has_ended_ = false;
};

}  // namespace ctrace::injection
