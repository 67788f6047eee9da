// Receives CUPTI's callbacks and the driver's error log, and takes each call through the gate and to its
// handler.
#pragma once

#include <array>
#include <atomic>

#include "injection/cuda/calls/thread_calls.h"
#include "injection/cupti/activity.h"
#include "injection/cupti/gate.h"
#include "injection/cupti/hardware_counters.h"
#include "injection/cupti/sampling.h"

namespace ctrace::injection {

class Callbacks {
 public:
  Callbacks(const Cupti& cupti, CuptiIds& ids, CudaState& cuda, Gate& gate, Sampling& sampling,
            Activity& activity, HardwareCounters& counters)
      : cupti_(cupti),
        ids_(ids),
        cuda_(cuda),
        gate_(gate),
        sampling_(sampling),
        activity_(activity),
        counters_(counters) {}

  // Takes CUPTI's one subscription, with no callback enabled yet. Throws, naming the holder, if it is taken.
  void subscribe();
  void unsubscribe();

  // Enables the callbacks of the calls that the call table records or watches, and the driver's log.
  void enable(const Driver& driver);

 private:
  static constexpr size_t kMostIds = 2048;
  struct Thread;

  template <class Body>
  void unless_reentered(Body&& body);
  void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void on_entry(Thread& thread, KnownCall& known, const CUpti_CallbackData& data);
  void on_exit(Thread& thread, KnownCall& known, const CUpti_CallbackData& data);
  void on_resource(ThreadCalls& calls, CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void on_state(CUpti_CallbackId id, const CUpti_StateData& state);
  void hear_of_destroyed_nodes(bool wanted);
  void pass_gate(Gate::Slot& slot, const DriverCall& call);

  void enable(CUpti_CallbackDomain domain, CUpti_CallbackId id);
  void enable_calls(Api api, CUpti_CallbackDomain domain);

  const Cupti& cupti_;
  CuptiIds& ids_;
  CudaState& cuda_;
  Gate& gate_;
  Sampling& sampling_;
  Activity& activity_;
  HardwareCounters& counters_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::atomic<bool> has_recorded_devices_ = false;
  Mutex<Lock::kGate> mutex_;
  int calls_following_destruction_ = 0;
  std::array<std::array<KnownCall, kMostIds>, 2> known_;  // by Api and callback id
};

}  // namespace ctrace::injection
