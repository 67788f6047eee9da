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
    Clock::time_point since;  // it was asked for, and then, granted
  };

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Entry> entries;

  auto own() { return std::ranges::find(entries, std::this_thread::get_id(), &Entry::thread); }

  void join(Turn turn) {
    entries.push_back({.thread = std::this_thread::get_id(), .turn = turn, .since = Clock::now()});
  }

  // When the turns that stand in this thread's way will all have lasted too long.
  std::optional<Clock::time_point> blocked_until(Turn turn) {
    std::optional<Clock::time_point> until;
    for (const Entry& ahead : std::ranges::subrange(entries.begin(), own())) {
      if (turn == Turn::kAlone || ahead.turn == Turn::kAlone)
        until = std::max(until, std::optional(ahead.since + kLongestTurn));
    }
    return until;
  }
};

}  // namespace

void require_turns() { required = true; }

void take_turn(Turn turn) {
  if (turn == Turn::kNone || !required) return;
  auto& queue = immortal<Queue>();
  std::unique_lock lock(queue.mutex);
  queue.join(turn);
  for (auto until = queue.blocked_until(turn); until && Clock::now() < *until;
       until = queue.blocked_until(turn))
    queue.changed.wait_until(lock, *until);
  queue.own()->since = Clock::now();
}

bool try_turn(Turn turn) {
  if (!required) return true;
  auto& queue = immortal<Queue>();
  const std::scoped_lock lock(queue.mutex);
  if (queue.blocked_until(turn)) return false;
  queue.join(turn);
  return true;
}

void end_turn() {
  if (!required) return;
  auto& queue = immortal<Queue>();
  const std::scoped_lock lock(queue.mutex);
  if (const auto own = queue.own(); own != queue.entries.end()) queue.entries.erase(own);
  queue.changed.notify_all();
}

}  // namespace ctrace::injection
