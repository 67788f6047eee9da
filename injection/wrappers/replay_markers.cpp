#include "injection/wrappers/replay_markers.h"

#include <algorithm>
#include <utility>

namespace ctrace::injection {

std::vector<uint64_t> ReplayMarkers::read() const {
  std::vector<uint64_t> words(plan.markers());
  std::ranges::transform(memory_->words().subspan(first_, words.size()), words.begin(), [](uint64_t& word) {
    return std::atomic_ref(word).load(std::memory_order_acquire);
  });
  return words;
}

bool ReplayMarkers::settle() {
  std::shared_ptr<Sample> sample;  // which may hold the last reference to us, and so must outlive the lock
  const std::scoped_lock lock(mutex_);
  if (settled_ == launches_) return true;
  if (std::atomic_ref(memory_->words()[first_ + MarkerPlan::kReplays]).load() != launches_) return false;
  std::vector<uint64_t> words = read();
  // For a moment after a replay has been counted, all its times are still those of the one before.
  if (!MarkerPlan::has_ended(words) || words[MarkerPlan::kBegan] == settled_time_) return false;
  settled_ = launches_;
  settled_time_ = words[MarkerPlan::kBegan];
  sample = std::exchange(sample_, {}).lock();
  if (sample) sample->words = std::move(words);
  return true;
}

std::vector<uint64_t> ReplayMarkers::words_of(Sample& sample) {
  settle();
  const std::scoped_lock lock(mutex_);
  return std::move(sample.words);
}

void ReplayMarkers::begin_launch(const std::shared_ptr<Sample>& sample) {
  std::unique_lock lock(mutex_);
  if (!sample_.expired()) {
    lock.unlock();
    settle();
    lock.lock();
  }
  ++launches_;
  sample_ = sample;
}

void ReplayMarkers::take_back_launch() {
  const std::scoped_lock lock(mutex_);
  --launches_;
  sample_.reset();
}

std::optional<record::NodesInFlight> ReplayMarkers::news(bool at_once) {
  const bool is_idle = settle();
  const std::scoped_lock lock(mutex_);
  const std::vector<uint64_t> words = is_idle ? std::vector<uint64_t>() : read();
  const auto seen =
      is_idle ? std::pair(UINT64_MAX, uint64_t{0})
              : std::pair(words[MarkerPlan::kReplays], std::ranges::max(std::span(words).subspan(1)));
  const bool stands_still = std::exchange(last_seen_, seen) == seen;
  if (reported_ == seen) return std::nullopt;
  record::NodesInFlight found{.executable = executable_};
  if (is_idle || (!stands_still && !at_once))
    return std::exchange(reported_, std::nullopt) ? std::optional(found) : std::nullopt;
  reported_ = seen;
  const bool is_between = seen.first == 0 || MarkerPlan::has_ended(words);
  found.replay = seen.first + (is_between ? 1 : 0);
  if (!is_between) found.nodes = plan.nodes_in_flight(words);
  return found;
}

}  // namespace ctrace::injection
