#include "injection/turns.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "injection/guest.h"

namespace ctrace::injection {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestTurn{2};

std::atomic<bool> required = false;

struct Queue {
  struct Entry {
    std::thread::id thread;
    Turn turn;
    std::optional<Clock::time_point> granted;
  };

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Entry> entries;

  auto own() { return std::ranges::find(entries, std::this_thread::get_id(), &Entry::thread); }

  // The soonest that all the turns in this thread's way can have lasted too long.
  std::optional<Clock::time_point> blocked_until(Turn turn) {
    std::optional<Clock::time_point> until;
    for (const Entry& ahead : std::ranges::subrange(entries.begin(), own())) {
      if (turn == Turn::kAlone || ahead.turn == Turn::kAlone)
        until = std::max(until, std::optional(ahead.granted.value_or(Clock::now()) + kLongestTurn));
    }
    return until;
  }

  void leave() {
    if (const auto entry = own(); entry != entries.end()) entries.erase(entry);
    changed.notify_all();
  }
};

}  // namespace

void require_turns() { required = true; }

bool take_turn(Turn turn) {
  if (turn == Turn::kNone || !required) return false;
  auto& queue = immortal<Queue>();
  std::unique_lock lock(queue.mutex);
  queue.entries.push_back({.thread = std::this_thread::get_id(), .turn = turn, .granted = {}});
  auto until = queue.blocked_until(turn);
  const bool was_blocked = until.has_value();
  for (; until && Clock::now() < *until; until = queue.blocked_until(turn))
    queue.changed.wait_until(lock, *until);
  queue.own()->granted = Clock::now();
  return was_blocked;
}

void end_turn() {
  if (!required) return;
  auto& queue = immortal<Queue>();
  const std::scoped_lock lock(queue.mutex);
  queue.leave();
}

// It joins the queue before turns are required too, for the first instantiation that needs one to find it.
bool try_shared_turn(void (*flush)()) {
  auto& queue = immortal<Queue>();
  std::unique_lock lock(queue.mutex);
  if (queue.blocked_until(Turn::kShared)) return false;
  queue.entries.push_back(
      {.thread = std::this_thread::get_id(), .turn = Turn::kShared, .granted = Clock::now()});
  lock.unlock();
  flush();
  lock.lock();
  queue.leave();
  return true;
}

}  // namespace ctrace::injection
