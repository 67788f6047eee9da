// A driver call in progress, as its handler sees it.
#pragma once

#include <cupti.h>  // only for the structs that hold calls' arguments

#include <string_view>

#include "injection/cuda/new_objects.h"
#include "injection/cuda/state.h"

namespace ctrace::injection {

// The call that the program wrote: the driver call itself, or the runtime call around it.
struct OutermostCall {
  record::Call record{};
  bool kept = true;  // it began inside a window

  OriginId origin(Origins& origins) {
    if (record.origin == OriginId{}) record.origin = origins.current();
    return record.origin;
  }

  // Says in the file that the call is under way.
  void announce(Recorder& recorder, ExecutableId launching = {}) const {
    recorder.enter_call({.name = record.name,
                         .api = record.api,
                         .correlation = record.correlation,
                         .start = record.start,
                         .origin = record.origin,
                         .executable = launching});
  }

  // For a record of what the call has changed, which the call's own record is then kept with.
  record::Stamp stamp(Recorder& recorder) {
    record.changed_state = true;
    return {.sequence = recorder.next_sequence(), .correlation = record.correlation, .time = recorder.now()};
  }
};

// What the engine knows of a call.
struct CallSite {
  const void* params = nullptr;  // its arguments, in the struct NAME_params
  CUcontext context = nullptr;   // the current one
  const char* symbol = nullptr;  // of the kernel, in cuLaunchKernel and cuLaunchKernelEx
};

// What a handler tells the engine of its call. The last two are told at the exit, and the others at the
// entry.
enum class Effect : uint8_t {
  kNone,
  kInstantiates,
  kLaunches,
  kUploads,
  kUpdates,
  kDestroysExecutable,
  kDestroysNodes,
  kWaitedForStream,
  kWaitedForAny,  // for the device, or for work of which the stream is not known
};

struct DriverCall {
  CudaState* cuda = nullptr;
  OutermostCall* outermost = nullptr;
  NewObjects* built = nullptr;
  CallSite site{};
  bool per_thread_stream = false;
  DriverResult result{};  // at the exit

  // From a handler's entry to its exit.
  Effect effect = Effect::kNone;
  SharedExecutable executable{};
  GraphId graph{};
  uint64_t sequence = 0;
  bool memory_allows_launch = false;

  [[nodiscard]] bool succeeded() const { return result == DriverResult{}; }
  [[nodiscard]] record::Stamp stamp() const { return outermost->stamp(cuda->recorder); }
  // Not for the calls that some programs make before every launch.
  [[nodiscard]] record::Stamp stamp_with_origin() const {
    record::Stamp made = stamp();
    made.origin = outermost->origin(cuda->origins);
    return made;
  }
  void write(const auto& record) const { cuda->recorder.write(record); }
  [[nodiscard]] auto id_of(auto handle) const { return cuda->ids.of(handle); }
  [[nodiscard]] Address stream() const { return outermost->record.stream; }

  void set_stream(CUstream stream) const {
    CUstream default_stream = per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    outermost->record.stream = address_of(stream == nullptr ? default_stream : stream);
  }

  template <class Params>
  [[nodiscard]] const Params& params() const {
    return *static_cast<const Params*>(site.params);
  }
};

// Serves a driver function and its per-thread-stream twin, which takes the same parameters.
struct CallHandler {
  std::string_view name;  // with its version suffix
  void (*on_exit)(DriverCall& call);
  void (*on_entry)(DriverCall& call) = nullptr;
};

// The parameters of a call, with its stream noted. The struct is always readable; what it points to is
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
