// Keeps --metrics up to date: a file in Prometheus's text format. It counts the whole run, whatever the
// windows.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "injection/output/recorder.h"
#include "recording/file.h"

namespace ctrace::injection {

class Metrics {
 public:
  // Without a file, every call does nothing.
  Metrics(Recorder& recorder, const std::string& file) : recorder_(recorder), wanted_(file) {}

  [[nodiscard]] bool is_on() const { return !wanted_.empty(); }

  // `source` is the line that made it, or "".
  void note_instantiated(ExecutableId executable, const std::string& source);
  void note_destroyed(ExecutableId executable);
  void note_launch(ExecutableId executable, Correlation call, Nanoseconds time);
  // It has failed or will not be timed, and is left in the count of launches, which must never fall.
  void take_back_launch(ExecutableId executable);
  // Without a duration if it had node-level timing, which slows the replay.
  void note_replay(ExecutableId executable, Correlation call, std::optional<Nanoseconds> duration);
  // When a context ends, and its replays with it.
  void forget_unfinished();
  void note_eager_launch() { count(eager_launches_); }
  void note_capture() { count(captures_); }
  void note_failure() { count(failures_); }

  // A failure is told once, and stops nothing.
  void write(bool is_running);

 private:
  static constexpr size_t kMostGraphs = 200;
  static constexpr size_t kMostGraphsEver = 1000;
  static constexpr auto kBounds = std::to_array<double>(
      {1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 10});

  struct Series {
    std::string source;
    bool is_destroyed = false;
    uint64_t launches = 0;
    std::array<uint64_t, kBounds.size() + 1> replays{};  // in each bucket alone
    Nanoseconds replay_time = 0;
  };
  struct Unfinished {
    Correlation call;
    Nanoseconds since;
  };

  void count(std::atomic<uint64_t>& counter) const {
    if (is_on()) counter.fetch_add(1, std::memory_order_relaxed);
  }
  Series& series_of(ExecutableId executable);
  std::string text(bool is_running);
  bool has_seen_work();
  void claim_file();

  Recorder& recorder_;
  const std::filesystem::path wanted_;
  std::filesystem::path file_;
  std::optional<File> claim_;
  std::atomic<bool> is_writing_ = false;
  bool has_failed_ = false;
  std::atomic<uint64_t> eager_launches_ = 0;
  std::atomic<uint64_t> captures_ = 0;
  std::atomic<uint64_t> failures_ = 0;

  Mutex<Lock::kLeaf> mutex_;
  std::map<ExecutableId, Series> series_;  // 0 stands for all past the limit
  size_t series_made_ = 0;
  std::unordered_map<ExecutableId, std::deque<Unfinished>> unfinished_;
};

}  // namespace ctrace::injection
