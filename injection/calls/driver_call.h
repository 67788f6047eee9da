// A driver call in progress, as its handler sees it.
#pragma once

#include <cupti.h>

#include <string_view>

#include "injection/construction.h"
#include "injection/live_graphs.h"
#include "injection/origins/origins.h"
#include "injection/recorder.h"
#include "injection/turns.h"

namespace ctrace::injection {

// The call that the program wrote: the driver call itself, or the runtime call around it.
struct OutermostCall {
  record::Call record{};
  bool durable = false;
  bool kept = true;  // it began inside a window

  OriginId origin() {
    if (record.origin == OriginId{}) record.origin = current_origin();
    return record.origin;
  }

  // Says in the thread's slot that the call is under way.
  void announce(ExecutableId launching = {}) const {
    enter_call({.name = record.name,
                .api = record.api,
                .correlation = record.correlation,
                .start = record.start,
                .origin = record.origin,
                .executable = launching});
  }
};

// Stamps a durable record, which makes the call that it belongs to, if any, durable too.
inline record::Stamp stamp_in(OutermostCall* call) {
  if (call != nullptr) call->durable = true;
  return {.sequence = next_sequence(),
          .correlation = call == nullptr ? Correlation{} : call->record.correlation,
          .time = now()};
}

struct DriverCall {
  OutermostCall* outermost = nullptr;
  Construction* built = nullptr;
  const CUpti_CallbackData* data = nullptr;
  bool per_thread_stream = false;
  DriverResult result{};  // at the exit

  // From a handler's entry to its exit.
  SharedExecutable executable{};
  GraphId graph{};
  uint64_t sequence = 0;
  Turn turn = Turn::kNone;  // taken after the entry's handler, and ended before the exit's

  bool memory_allows_launch = false;

  [[nodiscard]] bool succeeded() const { return result == DriverResult{}; }
  [[nodiscard]] record::Stamp stamp() const { return stamp_in(outermost); }
  // Not for the calls that some programs make before every launch.
  [[nodiscard]] record::Stamp stamp_with_origin() const {
    record::Stamp made = stamp();
    made.origin = outermost->origin();
    return made;
  }
  [[nodiscard]] Address stream() const { return outermost->record.stream; }

  void set_stream(CUstream stream) const {
    CUstream default_stream = per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    outermost->record.stream = address_of(stream == nullptr ? default_stream : stream);
  }

  template <class Params>
  [[nodiscard]] const Params& params() const {
    return *static_cast<const Params*>(data->functionParams);
  }
};

// Serves a driver function and its per-thread-stream twin, which takes the same parameters.
struct CallHandler {
  std::string_view name;  // with its version suffix
  void (*on_exit)(DriverCall& call);
  void (*on_entry)(DriverCall& call) = nullptr;
};

// The parameters of a call, with its stream noted. CUPTI's struct is always readable; what it points to is
// not.
template <class Params>
const Params& params_at_exit(const DriverCall& call) {
  const auto& params = call.params<Params>();
  if constexpr (requires { params.hStream; }) call.set_stream(params.hStream);
  return params;
}

// A table row whose `handler(call, params)` runs only if the call succeeded, so that it may follow pointers.
#define CTRACE_ON_SUCCESS(function, handler)                        \
  CallHandler {                                                     \
    #function, [](DriverCall& call) {                               \
      const auto& params = params_at_exit<function##_params>(call); \
      if (call.succeeded()) handler(call, params);                  \
    }                                                               \
  }

// A table row with a handler for the call's entry, and one for its exit whatever the result.
#define CTRACE_AROUND(function, entry, exit)                                                  \
  CallHandler {                                                                               \
    #function, [](DriverCall& call) { exit(call, params_at_exit<function##_params>(call)); }, \
        [](DriverCall& call) { entry(call, call.params<function##_params>()); }               \
  }

// For the calls of which only the name, time, stream and result are recorded.
inline void nothing_more(DriverCall& /*call*/, const auto& /*params*/) {}

}  // namespace ctrace::injection
