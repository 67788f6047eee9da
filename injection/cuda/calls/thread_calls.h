// Follows one thread's CUDA calls, runs their handlers and records them.
//
// A runtime call makes its driver calls between its own entry and exit, under its own correlation id.
#pragma once

#include <atomic>
#include <string>

#include "injection/cuda/calls/call_table.h"

namespace ctrace::injection {

// What the call table says of one function.
struct KnownCall {
  // False if the call needs no callback. `full_name` is as for parse_call_name().
  bool look_up(Api which, std::string_view full_name);

  std::string name;  // as the user wrote it
  Api api{};
  const CallHandler* handler = nullptr;
  bool per_thread_stream = false;
  bool only_watched = false;
  bool takes_origin_early = false;
  bool counts_own_time = false;
  bool names_handles = false;  // that may explain its failure
  bool is_unknown = false;     // and may change a graph
  std::atomic<bool> was_reported = false;
  std::atomic<StringId> interned{};
};

class ThreadCalls {
 public:
  explicit ThreadCalls(CudaState& cuda) : own_time(cuda.recorder.clock), cuda_(cuda), built_(cuda.ids) {}

  [[nodiscard]] bool is_in_call() const { return outermost_ != nullptr; }
  [[nodiscard]] bool is_in_handled(const KnownCall& known) const { return handled_ == &known; }

  // Returns the driver call if a handler takes it, after the handler's entry.
  DriverCall* enter(KnownCall& known, Correlation correlation, const CallSite& site);
  // Runs the handler's exit, if is_in_handled().
  const DriverCall& finish_handled(const CallSite& site, uint32_t result);
  // An exit can come without its entry: the call that loads this library is already under way.
  void leave(KnownCall& known, const void* params, uint32_t result);

  // For the engine to announce what the driver makes. Call record_stray_nodes() after each announcement.
  NewObjects& new_objects() { return handled_ != nullptr ? built_ : strays_; }
  void record_stray_nodes();

  void record_context_destroyed(CUcontext context);
  void record_driver_log(LogLevel level, std::string text);

  OwnTime own_time;

 private:
  record::Stamp stamp();

  CudaState& cuda_;
  const KnownCall* outermost_ = nullptr;
  bool only_watched_ = false;  // so is each call in it
  OutermostCall call_;
  const KnownCall* handled_ = nullptr;
  DriverCall driver_call_;
  ThreadCapture capture_;
  NewObjects built_;
  NewObjects strays_{cuda_.ids};
};

}  // namespace ctrace::injection
