#include "injection/cupti/gate.h"

#include <algorithm>
#include <utility>

namespace ctrace::injection {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWaitAtExit = 200ms;
constexpr auto kLongestHold = 2s;
// A launch call can block for as long as the GPU is busy, perhaps with work that needs the waiting thread.
constexpr auto kLongestWaitForLaunches = 200ms;

bool writes_tables(Gate::Access access) { return access >= Gate::Access::kInstantiate; }

// Our own waits do not count towards kLongestHold.
void restart_hold(Gate::Slot& slot) {
  if (slot.ticket != 0) slot.admitted = Gate::Clock::now();
}

}  // namespace

Gate::~Gate() {
  for (Slot* slot = slots_; slot != nullptr;) delete std::exchange(slot, slot->next);
}

Gate::Slot& Gate::add_thread() {
  for (Slot* slot = slots_; slot != nullptr; slot = slot->next) {
    std::thread::id none;
    if (slot->thread.load() == none && slot->thread.compare_exchange_strong(none, std::this_thread::get_id()))
      return *slot;
  }
  auto* slot = new Slot;
  slot->thread = std::this_thread::get_id();
  slot->next = slots_;
  while (!slots_.compare_exchange_weak(slot->next, slot)) {
  }
  return *slot;
}

// A thread can be cancelled inside a call.
void Gate::remove_thread(Slot& slot) {
  end_access(slot);
  slot.in_call = false;
  slot.thread = std::thread::id();
}

bool Gate::any_slot(auto predicate) const {
  for (const Slot* slot = slots_; slot != nullptr; slot = slot->next) {
    if (predicate(*slot)) return true;
  }
  return false;
}

bool Gate::any_has(Access access) const {
  return any_slot([&](const Slot& slot) { return slot.access == access; });
}

// Exit

bool Gate::is_closed_to(const Slot& slot) const {
  const std::thread::id exiting = exiting_thread_;
  return exiting != std::thread::id() && exiting != slot.thread && Clock::now() < reopens_.load();
}

void Gate::wait_until_reopened() const {
  while (Clock::now() < reopens_.load()) std::this_thread::sleep_for(10ms);
}

void Gate::enter_call(Slot& slot) {
  slot.in_call = true;
  if (!is_closed_to(slot)) [[likely]]
    return;
  leave_call(slot);
  slot.in_call = true;
}

void Gate::leave_call(Slot& slot) {
  slot.in_call.store(false, std::memory_order_release);
  if (is_closed_to(slot)) [[unlikely]]
    wait_until_reopened();
}

void Gate::close_for_exit() {
  const std::thread::id own = std::this_thread::get_id();
  exiting_thread_ = own;
  const auto is_in_flight = [&](const Slot& slot) { return slot.in_call && slot.thread.load() != own; };
  for (const auto deadline = Clock::now() + kLongestWaitAtExit;
       any_slot(is_in_flight) && Clock::now() < deadline;)
    std::this_thread::sleep_for(200us);
}

// Tables

void Gate::require_table_lock() {
  if (locks_tables_) return;
  const Held held(mutex_);
  if (!locks_tables_.exchange(true)) locks_tables_since_ = Clock::now();
}

// The soonest that all the accesses in this one's way can have lasted too long.
std::optional<Gate::Clock::time_point> Gate::blocked_until(const Slot& slot) const {
  std::optional<Clock::time_point> until;
  for (const Slot* other = slots_; other != nullptr; other = other->next) {
    const Access access = other->access;
    if (access == Access::kNone || other->ticket >= slot.ticket) continue;
    if (!writes_tables(access) && !writes_tables(slot.access)) continue;
    const Clock::time_point since =
        other->ticket == 0 ? locks_tables_since_ : other->admitted.value_or(Clock::now());
    until = std::max(until, std::optional(since + kLongestHold));
  }
  return until;
}

// Returns whether anything was in the way.
bool Gate::wait_for_table_lock(Held& held, Slot& slot) {
  slot.ticket = ++tickets_;
  changed_.notify_all();  // without a ticket, it seemed to be ahead of all
  auto until = blocked_until(slot);
  const bool was_blocked = until.has_value();
  for (; until && Clock::now() < *until; until = blocked_until(slot)) changed_.wait_until(held, *until);
  slot.admitted = Clock::now();
  return was_blocked;
}

void Gate::begin_access(Slot& slot, Access access) {
  slot.access = access;
  if (!locks_tables_ && access != Access::kInstantiate) return;
  Held held(mutex_);
  if (locks_tables_ && wait_for_table_lock(held, slot) && slot.in_call && is_closed_to(slot)) {
    held.unlock();  // the process began to exit during the wait
    end_access(slot);
    enter_call(slot);
    return begin_access(slot, access);
  }
  if (access == Access::kInstantiate && !graph_level_ && !await_graph_level(held, /*hold_back_others=*/true))
    give_up_graph_level(
        "a graph is being instantiated while another thread is blocked in the launch call of a sampled "
        "replay");
  restart_hold(slot);
}

void Gate::end_access(Slot& slot) {
  const Access access = slot.access.load(std::memory_order_relaxed);
  if (access == Access::kNone) return;
  const bool launched = access == Access::kLaunch;
  if (slot.ticket == 0) {
    slot.access = Access::kNone;
    if (!locks_tables_ && (!launched || stays_graph_level_ || always_node_level_)) return;
  }
  const Held held(mutex_);
  slot.access = Access::kNone;
  slot.ticket = 0;
  slot.admitted.reset();
  if (launched) restore_graph_level();
  changed_.notify_all();
}

// Timing

void Gate::switch_to_node_level() {
  if (cupti_.disable_activity(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) == CUPTI_SUCCESS) {
    graph_level_ = false;
    has_switched_ = true;
  } else {
    recorder_.count(Counter::kCuptiErrors);
  }
}

void Gate::switch_to_graph_level() {
  const CUptiResult result = cupti_.enable_activity(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  stays_graph_level_ = graph_level_ = result == CUPTI_SUCCESS;
  if (!graph_level_)
    give_up_graph_level("CUPTI refused to enable graph-level timing (" + cupti_.describe(result) + ")");
}

// The last launch to leave does it.
void Gate::restore_graph_level() {
  if (graph_level_ || always_node_level_ || any_has(Access::kLaunch)) return;
  switch_to_graph_level();
  changed_.notify_all();
}

void Gate::give_up_graph_level(const std::string& reason) {
  if (always_node_level_.exchange(true)) return;
  stays_graph_level_ = false;
  if (graph_level_) switch_to_node_level();
  changed_.notify_all();
  if (!reason.empty())
    recorder_.warn(reason + "; from now on, every replay gets node-level timing, which has more overhead");
}

bool Gate::await_graph_level(Held& held, bool hold_back_others) {
  awaiting_graph_level_ += hold_back_others ? 1 : 0;
  changed_.wait_for(held, kLongestWaitForLaunches,
                    [&] { return graph_level_ || always_node_level_ || awaiting_graph_level_ == 0; });
  awaiting_graph_level_ -= hold_back_others ? 1 : 0;
  if (hold_back_others) changed_.notify_all();
  return graph_level_;
}

bool Gate::start_graph_level_timing() {
  const Held held(mutex_);
  always_node_level_ = false;
  switch_to_graph_level();
  return graph_level_;
}

void Gate::stop_graph_level_timing(const std::string& reason) {
  const Held held(mutex_);
  give_up_graph_level(reason);
}

bool Gate::begin_launch(Slot& slot, Timing wish, std::optional<Address> stream) {
  if (always_node_level_) return true;
  const bool marks_stream = stream && cupti_.quirks.flush_spoils_running_replays;
  if (wish != Timing::kNodeLevel && !marks_stream && slot.ticket == 0 && stays_graph_level_) {
    slot.access = Access::kLaunch;
    if (stays_graph_level_) return false;
  }
  Held held(mutex_);
  // Another thread may have seen this one as launching, and left it to switch back.
  if (slot.access.exchange(Access::kRead) == Access::kLaunch) restore_graph_level();
  if (!graph_level_ && (wish == Timing::kGraphLevel || awaiting_graph_level_ > 0))
    await_graph_level(held, wish == Timing::kGraphLevel);
  if (wish == Timing::kNodeLevel && graph_level_ && awaiting_graph_level_ == 0 &&
      !any_has(Access::kInstantiate)) {
    stays_graph_level_ = false;
    if (!any_has(Access::kLaunch)) switch_to_node_level();
    stays_graph_level_ = graph_level_;
  }
  slot.access = Access::kLaunch;
  if (marks_stream) {
    busy_streams_.launch(*stream);
    changed_.wait_for(held, kLongestHold, [&] { return flushes_ == 0; });
    busy_streams_.launch(*stream);  // another thread's wait may have ended meanwhile
  }
  restart_hold(slot);
  return !graph_level_;
}

// Flushes

void Gate::flush_if_harmless(Slot& slot) {
  const bool can_spoil = cupti_.quirks.flush_spoils_running_replays;
  Held held(mutex_, std::defer_lock);
  if (can_spoil || locks_tables_) {
    held.lock();
    changed_.wait_for(held, kLongestHold, [&] { return flushes_ == 0; });
    // Never flush while a writer is active, even if the wait for it timed out.
    flush_is_due_ = busy_streams_.any() || blocked_until(slot).has_value();
    if (flush_is_due_) return;
    flushes_ += can_spoil ? 1 : 0;
    held.unlock();
  }
  cupti_.flush(0);
  if (!can_spoil) return;
  held.lock();
  --flushes_;
  changed_.notify_all();
}

// The program's thread waits for no writer here: the flush then stays due.
void Gate::note_wait(Slot& slot, std::optional<Address> stream) {
  if (!cupti_.quirks.flush_spoils_running_replays && !flush_is_due_) return;
  {
    const Held held(mutex_);
    busy_streams_.wait(stream);
    if (busy_streams_.any() || !flush_is_due_.exchange(false)) return;
    slot.access = Access::kRead;
    if (locks_tables_) {
      slot.ticket = ++tickets_;
      slot.admitted = Clock::now();
    }
  }
  flush_if_harmless(slot);
  end_access(slot);
}

void Gate::note_event(Address event, Address stream, bool awaited) {
  if (!cupti_.quirks.flush_spoils_running_replays) return;
  const Held held(mutex_);
  awaited ? busy_streams_.await_event(event, stream) : busy_streams_.record_event(event, stream);
}

}  // namespace ctrace::injection
