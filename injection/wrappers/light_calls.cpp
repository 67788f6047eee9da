#include "injection/wrappers/light_calls.h"

#include <cstring>
#include <utility>

#include "injection/cuda/devices.h"
#include "injection/host/threads.h"

namespace ctrace::injection {
namespace {

bool may_end_context(const WrappedCall& call) {
  return call.is(Role::kDestroysContext) || call.is(Role::kEndsPrimaryContext);
}

}  // namespace

// And the call that it is in.
struct LightCalls::Thread {
  explicit Thread(CudaState& cuda) : calls(cuda) {}

  ThreadCalls calls;
  alignas(8) std::array<std::byte, ArgumentLayout::kMostBytes> params{};
  CallSite site;
  const SharedContext* context = nullptr;
  const DriverCall* handled = nullptr;
  uint64_t threatened = 0;
  bool counts_own_time = false;
  InstrumentedCopies::Launch copy_launch;
  ReplayTimer::Replay replay;
};

void LightCalls::start() {
  for (size_t i = 0; i < known_.size(); ++i) is_heard_[i] = known_[i].look_up(Api::kDriver, kWrappedNames[i]);
  record_devices(cuda_);
  const auto receive_log = [](void* self, uint32_t level, char* message, size_t length) {
    if (depth_in_tracer != 0) return;
    run_safely([&] {
      per_thread<Thread>(static_cast<LightCalls*>(self)->cuda_)
          .calls.record_driver_log(LogLevel{level}, std::string(message, strnlen(message, length)));
    });
  };
  if (void* handle = nullptr; api_.register_log != nullptr) api_.register_log(receive_log, this, &handle);
  listen_to_calls(*this);
}

void LightCalls::before_launch(Thread& thread, WrappedCall& call, const DriverCall& handled) {
  CUstream stream = call.resolve(call.argument<CUstream>(1));
  const std::optional<uint32_t> id = handled.executable ? api_.id_if_not_capturing(stream) : std::nullopt;
  if (!id) return;
  const OutermostCall& outermost = *handled.outermost;
  thread.copy_launch = copies_.before_launch(call, *id, outermost.kept);
  CUcontext context = nullptr;
  if ((!outermost.kept && !cuda_.output.metrics.is_on()) ||
      api_.stream_context(stream, &context) != CUDA_SUCCESS)
    return;
  const SharedContext& current = *thread.context;
  thread.replay = {.context = current && current->handle == context ? current : contexts_.find(context),
                   .launched = cuda_.recorder.now(),
                   .executable = handled.executable->id,
                   .correlation = outermost.record.correlation,
                   .stream = *id,
                   .kept = outermost.kept};
  if (thread.replay.context) timer_.before_launch(thread.replay, stream);
}

void LightCalls::before(WrappedCall& call) {
  auto& thread = per_thread<Thread>(cuda_);
  KnownCall& known = known_[call.index];
  thread.counts_own_time = known.counts_own_time || cuda_.captures.any();
  if (thread.counts_own_time) thread.calls.own_time.begin();
  thread.handled = nullptr;
  if (may_end_context(call)) {
    timer_.pause();
    static const SharedContext kNone;
    thread.context = &kNone;
  } else {
    thread.context = &contexts_.current();
  }
  thread.site = {.params = call.arguments.data(),
                 .context = *thread.context ? (*thread.context)->handle : nullptr};
  if (known.handler != nullptr && known.handler->layout.pack != nullptr) {
    known.handler->layout.pack(call.arguments.data(), thread.params.data());
    thread.site.params = thread.params.data();
  }
  if (is_heard_[call.index]) {
    const Correlation correlation{last_correlation_.fetch_add(1, std::memory_order_relaxed) + 1};
    thread.handled = thread.calls.enter(known, correlation, thread.site);
  }
  if (call.is(Role::kLaunches)) {
    if (thread.handled != nullptr) before_launch(thread, call, *thread.handled);
  } else if (!call.is(Role::kOther)) {
    thread.threatened = objects_.threatened_by(call);
    copies_.before(call);
  }
  if (thread.counts_own_time) thread.calls.own_time.end();
}

void LightCalls::announce(Thread& thread, const WrappedCall& call, const KnownCall& known) {
  NewObjects& made = thread.calls.new_objects();
  if (!call.is(Role::kOther)) return objects_.announce(call, thread.threatened, made, cuda_.graphs);
  if (!call.succeeded() || !cuda_.captures.any()) return;
  if (const auto stream_of = known.handler->layout.stream_of) {
    objects_.announce_captured(call.resolve(stream_of(thread.site.params)), made);
  } else {
    for (const Address stream : cuda_.captures.own())
      objects_.announce_captured(std::bit_cast<CUstream>(stream), made);
  }
}

void LightCalls::notice_unseen_objects(const Thread& thread, const WrappedCall& call) {
  const bool is_unseen = call.is(Role::kLaunches)
                             ? !thread.handled->executable
                             : call.is(Role::kInstantiates) && thread.handled->graph == GraphId{};
  if (!is_unseen || !call.succeeded() || has_said_it_is_late_.exchange(true)) return;
  cuda_.recorder.warn(
      "the program uses a graph that the light engine did not see being created. Some CUDA calls bypass "
      "cupti-trace, for example from a library opened with RTLD_DEEPBIND; use --engine=cupti");
}

void LightCalls::after(WrappedCall& call) {
  auto& thread = per_thread<Thread>(cuda_);
  KnownCall& known = known_[call.index];
  if (thread.counts_own_time) thread.calls.own_time.begin();
  if (call.is(Role::kLaunches)) {
    copies_.after_launch(call, thread.copy_launch);
    // It would count as unfinished for ever.
    if (!thread.replay.context && thread.handled != nullptr && thread.handled->executable && call.succeeded())
      cuda_.output.metrics.take_back_launch(thread.handled->executable->id);
    thread.replay.sample = std::exchange(thread.copy_launch, {}).sample;
    timer_.after_launch(std::exchange(thread.replay, {}), call.resolve(call.argument<CUstream>(1)),
                        call.succeeded());
  }
  for (const SharedContext& ended : contexts_.follow(call)) {
    copies_.end_context(ended);
    thread.calls.record_context_destroyed(ended->handle);
  }
  if (may_end_context(call)) timer_.resume();
  if (thread.handled != nullptr) {
    notice_unseen_objects(thread, call);
    announce(thread, call, known);
    thread.calls.finish_handled(thread.site, call.result);
  }
  if (!call.is(Role::kOther) || !call.succeeded()) copies_.after(call, *thread.context);
  if (is_heard_[call.index]) thread.calls.leave(known, thread.site.params, call.result);
  if (thread.counts_own_time) thread.calls.own_time.end();
}

}  // namespace ctrace::injection
