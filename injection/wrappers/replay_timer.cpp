#include "injection/wrappers/replay_timer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "injection/host/threads.h"

namespace ctrace::injection {

void ReplayTimer::start() {
  start_thread("cupti-events", [this] { run(); });
}

void ReplayTimer::before_launch(Replay& replay, CUstream stream) {
  constexpr size_t kMostUnread = 32'768;
  std::unique_lock lock(mutex_);
  std::vector<CUevent>& spare = spare_[replay.context->number];
  const bool has_room = unread_ < kMostUnread && !has_ended_;
  for (CUevent* event : {&replay.start, &replay.end}) {
    if (spare.empty() || !has_room) break;
    *event = spare.back();
    spare.pop_back();
  }
  lock.unlock();
  if (has_room && replay.end == nullptr) {
    const OwnCalls own(api_, replay.context->handle);
    if (replay.start == nullptr) api_.create_event(&replay.start, CU_EVENT_DEFAULT);
    if (replay.start != nullptr) api_.create_event(&replay.end, CU_EVENT_DEFAULT);
  }
  if (replay.end != nullptr && api_.record_event(replay.start, stream) == CUDA_SUCCESS) return;
  recycle(*replay.context, std::array{replay.start, replay.end});
  replay.context.reset();
}

void ReplayTimer::after_launch(Replay replay, CUstream stream, bool succeeded) {
  if (!replay.context) return;
  if (!succeeded || api_.record_event(replay.end, stream) != CUDA_SUCCESS)
    return recycle(*replay.context, std::array{replay.start, replay.end});
  const std::scoped_lock lock(mutex_);
  launched_.push_back(std::move(replay));
  ++unread_;
}

void ReplayTimer::recycle(const Context& context, std::span<const CUevent> events) {
  const std::scoped_lock lock(mutex_);
  std::ranges::remove_copy(events, std::back_inserter(spare_[context.number]), nullptr);
}

// Replays in one stream end in order, so the first that has not spares us the rest.
std::vector<ReplayTimer::Measured> ReplayTimer::measure(Timeline& timeline) {
  const OwnCalls own(api_, timeline.context->handle);
  const auto between = [&](CUevent from, CUevent to) -> std::optional<Nanoseconds> {
    float milliseconds = 0;
    if (api_.elapsed_time(&milliseconds, from, to) != CUDA_SUCCESS) return std::nullopt;
    return std::llround(double{milliseconds} * 1e6);
  };
  std::vector<Measured> measured;
  std::set<uint32_t> busy;
  for (Replay& replay : std::exchange(timeline.waiting, {})) {
    const auto duration = busy.contains(replay.stream) ? std::nullopt : between(replay.start, replay.end);
    CUevent base = measured.empty() ? timeline.base : measured.front().replay.start;
    const auto start =
        !duration || base == nullptr ? std::optional<Nanoseconds>(0) : between(base, replay.start);
    if (duration && start) {
      measured.push_back({.replay = std::move(replay),
                          .start = *start + (measured.empty() ? 0 : measured.front().start),
                          .duration = *duration});
    } else {
      busy.insert(replay.stream);
      timeline.waiting.push_back(std::move(replay));
    }
  }
  return measured;
}

void ReplayTimer::write(const Measured& measured, Nanoseconds start,
                        std::vector<TimedReplay>& for_histograms) {
  const Replay& replay = measured.replay;
  record::GpuSpan span{.start = start,
                       .duration = measured.duration,
                       .device = static_cast<uint32_t>(replay.context->device),
                       .context = replay.context->number,
                       .stream = replay.stream,
                       .correlation = replay.correlation};
  std::vector<record::NodeTime> nodes;
  if (replay.sample) {
    const std::vector<uint64_t> words = replay.sample->markers->words_of(*replay.sample);
    if (!words.empty()) nodes = replay.sample->markers->plan.node_times(words);
    // The first event can come well before the replay, but the second follows it closely.
    if (!nodes.empty()) {
      const auto length =
          static_cast<Nanoseconds>(std::ranges::max(std::span(words).subspan(1)) - words[MarkerPlan::kBegan]);
      span.start = start + std::max<Nanoseconds>(measured.duration - length, 0);
      span.duration = length;
    }
  }
  const bool by_node = !nodes.empty();
  output_.metrics.note_replay(replay.executable, replay.correlation,
                              replay.sample ? std::nullopt : std::optional(span.duration));
  if (!replay.kept) return;
  if (by_node) {
    output_.recorder.write(
        record::NodesRan{.span = span, .executable = replay.executable, .nodes = std::move(nodes)});
  } else {
    output_.recorder.write(record::GraphRan{.span = span, .executable = replay.executable});
  }
  for_histograms.push_back(
      {.executable = replay.executable,
       .by_node = by_node,
       .replay = {.correlation = replay.correlation, .start = *span.start, .duration = span.duration}});
}

// The GPU's clock is set as early as it can be without a replay starting before its launch. It is let run
// slow, by more than two clocks drift apart, so that each launch on an idle GPU sets it anew.
size_t ReplayTimer::collect() {
  constexpr Nanoseconds kSlowByOneIn = 10'000;
  size_t read = 0;
  for (auto entry = timelines_.begin(); entry != timelines_.end();) {
    Timeline& timeline = entry->second;
    if (timeline.context->has_ended) {
      read += timeline.waiting.size();
      const uint32_t context = entry->first;
      entry = timelines_.erase(entry);
      const std::scoped_lock lock(mutex_);
      spare_.erase(context);
      continue;
    }
    ++entry;
    const std::vector<Measured> all = timeline.waiting.empty() ? std::vector<Measured>() : measure(timeline);
    if (all.empty()) continue;
    Nanoseconds base_time = timeline.base_time - (std::max<Nanoseconds>(all.back().start, 0) / kSlowByOneIn);
    for (const Measured& one : all) base_time = std::max(base_time, one.replay.launched - one.start);
    std::vector<TimedReplay> for_histograms;
    std::vector<CUevent> used = {timeline.base};
    for (const Measured& one : all) {
      write(one, base_time + one.start, for_histograms);
      used.insert(used.end(), {one.replay.end, one.replay.start});
    }
    timeline.base = used.back();
    timeline.base_time = base_time + all.back().start;
    recycle(*timeline.context, std::span(used).first(used.size() - 1));
    output_.histograms.add(for_histograms);
    read += all.size();
  }
  return read;
}

void ReplayTimer::run() {
  constexpr std::chrono::milliseconds kWhileBusy{20};
  constexpr std::chrono::milliseconds kWhileIdle{100};
  std::unique_lock lock(mutex_);
  for (size_t read = 0; !has_ended_;) {
    changed_.wait_for(lock, read == 0 ? kWhileIdle : kWhileBusy,
                      [&] { return pauses_ == 0 && collections_asked_ != collections_done_; });
    if (pauses_ != 0 || has_ended_) continue;
    const uint64_t asked = collections_asked_;
    std::vector<Replay> launched = std::exchange(launched_, {});
    is_collecting_ = true;
    lock.unlock();
    for (Replay& replay : launched) {
      Timeline& timeline = timelines_[replay.context->number];
      timeline.context = replay.context;
      timeline.waiting.push_back(std::move(replay));
    }
    read = collect();
    lock.lock();
    unread_ -= read;
    is_collecting_ = false;
    collections_done_ = asked;
    changed_.notify_all();
  }
}

bool ReplayTimer::wait_for_collection(std::unique_lock<Mutex<Lock::kLeaf>>& lock) {
  constexpr std::chrono::seconds kPatience{2};
  const uint64_t asked = ++collections_asked_;
  changed_.notify_all();
  return changed_.wait_for(lock, kPatience, [&] {
    return !is_collecting_ && (collections_done_ >= asked || unread_ == 0 || pauses_ != 0 || has_ended_);
  });
}

void ReplayTimer::pause() {
  std::unique_lock lock(mutex_);
  wait_for_collection(lock);
  ++pauses_;
}

void ReplayTimer::resume() {
  const std::scoped_lock lock(mutex_);
  --pauses_;
}

bool ReplayTimer::end() {
  std::unique_lock lock(mutex_);
  const bool in_time = wait_for_collection(lock);
  has_ended_ = true;
  return in_time;
}

}  // namespace ctrace::injection
