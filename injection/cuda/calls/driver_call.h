// A driver call in progress, as its handler sees it.
#pragma once

#include <cupti.h>  // only for the structs that hold calls' arguments

#include <string_view>

#include "injection/cuda/calls/own_time.h"
#include "injection/cuda/calls/packed_arguments.h"
#include "injection/cuda/new_objects.h"
#include "injection/cuda/state.h"

namespace ctrace::injection {

// The call that the program wrote: the driver call itself, or the runtime call around it.
struct OutermostCall {
  record::Call record{};
  bool kept = true;  // it began inside a window
  const OwnTime* clock = nullptr;
  Nanoseconds own_time_before = 0;
  SharedRebuild rebuild{};  // that its record belongs to
  Rebuild::Part part{};

  OriginId origin(ModelOrigins& origins) {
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

  [[nodiscard]] record::Stamp evictable_stamp(Recorder& recorder) const {
    const OwnTime::Reading now = clock->recent();
    return {.sequence = recorder.next_sequence(),
            .correlation = record.correlation,
            .time = now.time,
            .own_time = now.own_time};
  }
  // For a record of what the call has changed, which the call's own record is then kept with.
  record::Stamp stamp(Recorder& recorder) {
    record.changed_state = true;
    return evictable_stamp(recorder);
  }
};

// The capture that a thread began last, while it is open.
struct ThreadCapture {
  Address stream{};
  GraphId graph{};
  SharedRebuild rebuild{};
};

// What the engine knows of a call.
struct CallSite {
  const void* params = nullptr;  // its arguments, in the struct NAME_params
  CUcontext context = nullptr;   // the current one
  const char* symbol = nullptr;  // of the kernel, in cuLaunchKernel and cuLaunchKernelEx
};

// What a handler tells the engine of its call. The last four are told at the exit, and the others at the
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
  kRecordedEvent,
  kAwaitedEvent,  // by a stream
};

struct DriverCall {
  CudaState* cuda = nullptr;
  OutermostCall* outermost = nullptr;
  NewObjects* built = nullptr;
  ThreadCapture* capture = nullptr;
  CallSite site{};
  bool per_thread_stream = false;
  DriverResult result{};  // at the exit

  // From a handler's entry to its exit.
  Effect effect = Effect::kNone;
  SharedExecutable executable{};
  GraphId graph{};
  uint64_t sequence = 0;
  Address event{};
  std::optional<int64_t> free_memory{};
  bool memory_allows_launch = false;
  bool frees_unreferenced = false;

  [[nodiscard]] bool succeeded() const { return result == DriverResult{}; }
  [[nodiscard]] record::Stamp stamp() const { return outermost->stamp(cuda->recorder); }
  // Not for the calls that some programs make before every launch.
  [[nodiscard]] record::Stamp stamp_with_origin() const {
    record::Stamp made = stamp();
    made.origin = outermost->origin(cuda->origins);
    return made;
  }
  // A record that stays may refer to any graph or executable, so those must stay too.
  void write(const auto& record) const {
    if (record.retention() != Retention::kEvictable) cuda->rebuilds.keep_all();
    cuda->recorder.write(record);
  }
  // As a part of the rebuild, if there is one.
  template <class Record>
  void write(const SharedRebuild& rebuild, Record record, Rebuild::Part part = Rebuild::Part::kOther) const {
    if (!rebuild) return write(record);
    rebuild->add(std::move(record), part);
    outermost->rebuild = rebuild;
    outermost->part = part;
  }
  // For a record that refers to no graph, and belongs to the thread's capture if it has one.
  template <class Record>
  void write_in_capture(Record record) const {
    if (!capture->rebuild) return cuda->recorder.write(record);
    write(capture->rebuild, std::move(record), Rebuild::Part::kContents);
  }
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

// Serves a driver function and its per-thread-stream variant, which takes the same parameters.
struct CallHandler {
  std::string_view name;  // with its version suffix
  void (*on_exit)(DriverCall& call);
  void (*on_entry)(DriverCall& call) = nullptr;
  ArgumentLayout layout{};  // without one, the parameters are the arguments, a word each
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
#define CTRACE_ON_SUCCESS(function, handler) CTRACE_ROW(#function, function##_params, handler)

// The same, for a call that is newer than the headers and has the parameters of `function`.
#define CTRACE_LIKE(name, function, handler) CTRACE_ROW(name, function##_params, handler)

#define CTRACE_ROW(name, Params, handler)                    \
  CallHandler {                                              \
    name,                                                    \
        [](DriverCall& call) {                               \
          const auto& params = params_at_exit<Params>(call); \
          if (call.succeeded()) handler(call, params);       \
        },                                                   \
        nullptr, layout_of<Params>()                         \
  }

// A table row with a handler for the call's entry, and one for its exit whatever the result.
#define CTRACE_AROUND(function, entry, exit)                                                  \
  CallHandler {                                                                               \
    #function, [](DriverCall& call) { exit(call, params_at_exit<function##_params>(call)); }, \
        [](DriverCall& call) { entry(call, call.params<function##_params>()); },              \
        layout_of<function##_params>()                                                        \
  }

// For the calls of which only the name, time, stream and result are recorded.
inline void nothing_more(DriverCall& /*call*/, const auto& /*params*/) {}

}  // namespace ctrace::injection
