// Tracks which calls are in flight, and implements every rule that makes one call wait for another. Each rule
// works around a bug in CUPTI:
//
// Exit. A call on another thread can crash CUPTI while CUPTI shuts down. So threads are held at the
// edges of their calls, and mostly end with the process. A later exit handler may be waiting for one of
// them, so they are let go after a second.
//
// Tables. CUPTI keeps unlocked tables of the work that the GPU launches itself, which creating and destroying
// an executable change. If another thread meanwhile flushes, work loses its node or the process crashes
// (12.8 to 13.2); if it launches a graph, the process crashes (12.8, 13.0) or both hang (13.0). So once
// there is such work, calls take a readers-writer lock, first come first served. A thread waits at most 2 s
// for each holder, since the holder may in turn be waiting for it.
//
// Timing. GRAPH_TRACE activity is a process-wide switch: on, a replay gives one record; off, one for each
// node. It is on by default. CUPTI crashes if an executable that was instantiated while it was off is
// launched while it is on (12.8 to 13.1), or if it is switched while another thread is in a graph launch
// (13.0).
//
// Flushes. With Quirks::flush_spoils_running_replays, there is none while a stream has a launch that the
// program has not waited for, and no launch begins during one.
//
// The mutex is never held across the program's call or a flush, and the usual call does not take it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <optional>
#include <thread>

#include "injection/cupti/busy_streams.h"
#include "injection/cupti/functions.h"
#include "injection/output/recorder.h"

namespace ctrace::injection {

class Gate {
 public:
  using Clock = std::chrono::steady_clock;

  // What a thread does to CUPTI's tables. The last two write them.
  enum class Access : uint8_t { kNone, kRead, kLaunch, kInstantiate, kDestroy };
  enum class Timing : uint8_t { kAny, kNodeLevel, kGraphLevel };

  // One thread's state. Slots are reused, and are freed only with the gate, so any thread may walk them.
  struct alignas(64) Slot {
    std::atomic<std::thread::id> thread;  // none while the slot is free
    std::atomic<bool> in_call = false;
    std::atomic<Access> access = Access::kNone;
    // Under the mutex. An access that began before the table lock was required has neither.
    uint64_t ticket = 0;
    std::optional<Clock::time_point> admitted;
    Slot* next = nullptr;
  };

  Gate(const Cupti& cupti, Recorder& recorder) : cupti_(cupti), recorder_(recorder) {}
  ~Gate();
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  // For the calling thread, which passes the slot to all that follows. It takes no lock.
  Slot& add_thread();
  void remove_thread(Slot& slot);

  // Around each outermost call.
  void enter_call(Slot& slot);
  void leave_call(Slot& slot);
  // By the exiting thread. Waits briefly for the calls in flight.
  void close_for_exit();
  void reopen_after(Clock::duration delay) { reopens_ = Clock::now() + delay; }

  // Until this is called, no access waits for another.
  void require_table_lock();
  // Waits for the accesses that came earlier and clash with this one. A launch begins as a kRead. An
  // instantiation also waits for graph-level timing to be on, and turns it off permanently if the wait times
  // out.
  void begin_access(Slot& slot, Access access);
  // Does nothing if there is none.
  void end_access(Slot& slot);

  // False if CUPTI refuses.
  bool start_graph_level_timing();
  // That is safe at any time, provided that it never starts again. A reason is told to the user.
  void stop_graph_level_timing(const std::string& reason = {});
  [[nodiscard]] bool uses_graph_level_timing() const { return !always_node_level_; }
  // Whether it has ever gone from graph-level to node-level timing.
  [[nodiscard]] bool has_switched() const { return has_switched_; }
  // Within a kRead. Returns whether the launch will get node-level timing. A wish is granted where that is
  // safe; for kGraphLevel, after a bounded wait for other threads' launches to return. An upload has no
  // stream.
  bool begin_launch(Slot& slot, Timing wish, std::optional<Address> stream);

  // Within a kRead. A flush that would do harm is left out; the next wait may make up for it.
  void flush_if_harmless(Slot& slot);
  // After the program has waited for one stream or, with none, for what may be all.
  void note_wait(Slot& slot, std::optional<Address> stream);
  // After it has recorded an event in a stream, or had a stream wait for one.
  void note_event(Address event, Address stream, bool awaited);
  void flush_at_next_wait() { flush_is_due_ = true; }

 private:
  using Held = std::unique_lock<Mutex<Lock::kGate>>;

  bool any_slot(auto predicate) const;
  [[nodiscard]] bool any_has(Access access) const;
  [[nodiscard]] bool is_closed_to(const Slot& slot) const;
  void wait_until_reopened() const;

  [[nodiscard]] std::optional<Clock::time_point> blocked_until(const Slot& slot) const;
  bool wait_for_table_lock(Held& held, Slot& slot);

  void switch_to_node_level();
  void switch_to_graph_level();
  void restore_graph_level();
  void give_up_graph_level(const std::string& reason);
  bool await_graph_level(Held& held, bool hold_back_others);

  const Cupti& cupti_;
  Recorder& recorder_;
  std::atomic<Slot*> slots_ = nullptr;

  // A thread says in its slot what it is about to do, and then reads these. Whoever changes one of them does
  // so first, and then reads the slots. So one of the two sees the other.
  std::atomic<std::thread::id> exiting_thread_;
  std::atomic<Clock::time_point> reopens_ = Clock::time_point::max();
  std::atomic<bool> locks_tables_ = false;
  std::atomic<bool> stays_graph_level_ = false;  // graph_level_, and nobody is about to change that
  std::atomic<bool> always_node_level_ = true;
  std::atomic<bool> has_switched_ = false;
  std::atomic<bool> flush_is_due_ = false;  // at the next wait

  alignas(64) Mutex<Lock::kGate> mutex_;  // guards the rest
  std::condition_variable_any changed_;
  Clock::time_point locks_tables_since_;
  uint64_t tickets_ = 0;
  bool graph_level_ = false;
  int awaiting_graph_level_ = 0;  // new launches hold back meanwhile
  BusyStreams busy_streams_;
  int flushes_ = 0;
};

}  // namespace ctrace::injection
