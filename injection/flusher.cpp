#include "injection/flusher.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>

#include "injection/activity.h"
#include "injection/guest.h"
#include "injection/recorder.h"
#include "injection/turns.h"
#include "injection/upkeep.h"
#include "injection/vendor.h"

namespace ctrace::injection {
namespace {

using namespace std::chrono_literals;

constexpr auto kPeriod = 100ms;
constexpr auto kPatience = 3s;
constexpr int kMostExtensions = 10;

// Returns false if it gave way to the making or destruction of an executable.
bool try_flush() {
  return try_shared_turn([] { cupti().flush(0); });
}

struct BusyStreams {
  std::mutex mutex;  // held during a flush, so that no launch begins meanwhile
  std::set<Address> streams;
  bool flush_due = false;

  void flush_if_idle() { flush_due = !streams.empty() || !try_flush(); }
};

bool flush_spoils_replays() { return cupti().version.major < 13; }

struct Flusher {
  std::mutex mutex;
  std::condition_variable changed;
  bool started = false;
  bool ending = false;
  bool ended = false;
};

bool wait_for_next_period(Flusher& flusher) {
  std::unique_lock lock(flusher.mutex);
  return !flusher.changed.wait_for(lock, kPeriod, [&] { return flusher.ending; });
}

// CUPTI's own periodic flush delivers only full buffers, and a forced one spoils the times of running work.
void run() {
  auto& flusher = immortal<Flusher>();
  while (wait_for_next_period(flusher)) {
    take_turn(Turn::kShared);  // or threads that keep instantiating would leave it none
    flush_if_harmless();
    end_turn();
    do_upkeep();
  }
  end_upkeep();
  take_turn(Turn::kShared);
  cupti().flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  end_turn();
  const std::scoped_lock lock(flusher.mutex);
  flusher.ended = true;
  flusher.changed.notify_all();
}

}  // namespace

void start_flusher() {
  start_thread("cupti-trace", run);
  immortal<Flusher>().started = true;
}

void note_launch(Address stream) {
  if (!flush_spoils_replays()) return;
  auto& busy = immortal<BusyStreams>();
  const std::scoped_lock lock(busy.mutex);
  busy.streams.insert(stream);
}

void note_wait(Address stream) {
  if (!flush_spoils_replays()) return;
  auto& busy = immortal<BusyStreams>();
  const std::scoped_lock lock(busy.mutex);
  std::erase_if(busy.streams, [&](Address one) { return stream == Address{} || one == stream; });
  if (busy.flush_due) busy.flush_if_idle();
}

void flush_if_harmless() {
  if (!flush_spoils_replays()) return static_cast<void>(try_flush());
  auto& busy = immortal<BusyStreams>();
  const std::scoped_lock lock(busy.mutex);
  busy.flush_if_idle();
}

void flush_for_the_last_time() {
  auto& flusher = immortal<Flusher>();
  std::unique_lock lock(flusher.mutex);
  if (!flusher.started) return;
  flusher.ending = true;
  flusher.changed.notify_all();
  for (int extension = 0; extension < kMostExtensions; ++extension) {
    const uint64_t before = records_delivered();
    if (flusher.changed.wait_for(lock, kPatience, [&] { return flusher.ended; })) return;
    if (records_delivered() == before) break;
  }
  count(Counter::kFlushTimedOut);
}

}  // namespace ctrace::injection
