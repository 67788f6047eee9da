// Each executable's histogram of replay times and its slowest replays, which outlast the size limit.
//
// They count from the start, and are written anew before the last copy can be dropped. So a reader has the
// whole run, however the process ends: a histogram, and the launches after it.
#pragma once

#include <map>
#include <span>
#include <unordered_set>

#include "injection/output/recorder.h"
#include "recording/history_records.h"

namespace ctrace::injection {

// A replay timed at graph level, or the time spanned by some of a replay's nodes.
struct TimedReplay {
  ExecutableId executable{};
  bool by_node = false;
  record::Replay replay;
};

// Widens a replay to include one more of its nodes.
void extend(record::Replay& replay, Nanoseconds start, Nanoseconds duration);

class Histograms {
 public:
  explicit Histograms(Recorder& recorder) : recorder_(recorder) {}

  void note_instantiated(ExecutableId executable);
  // An executable whose own records are evictable leaves no histogram behind.
  void note_destroyed(ExecutableId executable, bool is_evictable = false);
  void add(std::span<const TimedReplay> replays);
  // Writes all if the file has grown by a good share of its limit since the last time.
  void renew_if_due();
  // Permanently writes, and forgets, those of destroyed executables that have not changed since the last
  // call.
  void retire();

 private:
  struct Running {
    record::Histogram histogram;
    record::Replay newest;  // timed at node level: more of its records may be to come
    bool changed = false;
    bool is_evictable = false;
    Correlation newest_at_renewal{};

    void count_newest();
    void add_nodes(const record::Replay& nodes);
  };

  Recorder& recorder_;
  Mutex<Lock::kHistograms> mutex_;
  std::unordered_set<ExecutableId> live_;
  std::map<std::pair<ExecutableId, bool>, Running> running_;
  double renewed_at_ = 0;
};

}  // namespace ctrace::injection
