// The 64-bit words that one instrumented copy's marker kernels write, for any thread to read. Nothing here
// calls the driver, so it works while the GPU hangs and after it has faulted.
#pragma once

#include "injection/wrappers/contexts.h"
#include "injection/wrappers/marker_plan.h"
#include "recording/evidence_records.h"

namespace ctrace::injection {

class ReplayMarkers;

// One replay's words, once it has ended; none if the next replay overwrote them.
struct Sample {
  std::shared_ptr<ReplayMarkers> markers;
  std::vector<uint64_t> words;
};

class ReplayMarkers {
 public:
  // `first` is the start of a block in `memory` with a word for each marker. The destructor frees it.
  ReplayMarkers(ExecutableId executable, MarkerPlan marker_plan, std::shared_ptr<MarkerMemory> memory,
                size_t first)
      : plan(std::move(marker_plan)), executable_(executable), memory_(std::move(memory)), first_(first) {}
  ~ReplayMarkers() { memory_->give_back(first_); }
  ReplayMarkers(const ReplayMarkers&) = delete;
  ReplayMarkers& operator=(const ReplayMarkers&) = delete;

  const MarkerPlan plan;

  [[nodiscard]] size_t first_word() const { return first_; }

  // Whether every replay has ended. If so, the last one's sample gets its words.
  bool settle();
  // Of a sample whose replay has ended.
  std::vector<uint64_t> words_of(Sample& sample);
  // Before a launch, which may have a sample. Take it back if the launch fails.
  void begin_launch(const std::shared_ptr<Sample>& sample);
  void take_back_launch();

  // Where the GPU is in the copy, if that has not been reported yet. Unless `at_once`, a position is reported
  // only if it has not changed since the last call.
  std::optional<record::NodesInFlight> news(bool at_once);

 private:
  [[nodiscard]] std::vector<uint64_t> read() const;

  ExecutableId executable_;
  std::shared_ptr<MarkerMemory> memory_;
  size_t first_;

  Mutex<Lock::kReplayMarkers> mutex_;
  uint64_t launches_ = 0;
  uint64_t settled_ = 0;       // how many are known to have ended
  uint64_t settled_time_ = 0;  // at which the last of those began
  std::weak_ptr<Sample> sample_;
  std::pair<uint64_t, uint64_t> last_seen_{UINT64_MAX, 0};  // the count of replays, and the latest time
  std::optional<std::pair<uint64_t, uint64_t>> reported_;
};

}  // namespace ctrace::injection
