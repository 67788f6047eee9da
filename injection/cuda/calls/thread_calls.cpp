#include "injection/cuda/calls/thread_calls.h"

#include <utility>

#include "injection/cuda/calls/evidence.h"
#include "recording/memory_records.h"

namespace ctrace::injection {

bool KnownCall::look_up(Api which, std::string_view full_name) {
  const CallName parsed = parse_call_name(full_name);
  api = which;
  if (api == Api::kDriver) handler = find_handler(parsed.versioned);
  only_watched = api == Api::kDriver ? handler == nullptr : !is_recorded_runtime_call(parsed.written);
  is_unknown = api == Api::kDriver && handler == nullptr && may_change_graphs(parsed.written);
  if (only_watched && !is_unknown && !is_watched_call(parsed.written)) return false;
  counts_own_time = injection::counts_own_time(parsed.written);
  takes_origin_early = injection::takes_origin_early(parsed.written);
  name = parsed.written;
  names_handles =
      api == Api::kDriver && (name.starts_with("cuGraph") || name.find("Event") != std::string::npos);
  per_thread_stream = parsed.per_thread_stream;
  return true;
}

DriverCall* ThreadCalls::enter(KnownCall& known, Correlation correlation, const CallSite& site) {
  Recorder& recorder = cuda_.recorder;
  const bool is_outermost = outermost_ == nullptr;
  if (is_outermost) {
    if (known.interned.load(std::memory_order_relaxed) == StringId{})
      known.interned.store(recorder.intern(known.name), std::memory_order_relaxed);
    outermost_ = &known;
    only_watched_ = true;
    const OwnTime::Reading began = own_time.recent();
    call_ = {.record = {.name = known.interned.load(std::memory_order_relaxed),
                        .api = known.api,
                        .correlation = correlation,
                        .start = began.time},
             .kept = cuda_.output.windows.keeps_call(correlation),
             .clock = &own_time,
             .own_time_before = began.own_time};
  }
  if (known.takes_origin_early) call_.origin(cuda_.origins);
  if (is_outermost || known.takes_origin_early) call_.announce(recorder);
  only_watched_ &= known.only_watched;
  if (known.handler == nullptr || handled_ != nullptr) return nullptr;
  handled_ = &known;
  built_.clear();
  driver_call_ = {.cuda = &cuda_,
                  .outermost = &call_,
                  .built = &built_,
                  .capture = &capture_,
                  .site = site,
                  .per_thread_stream = known.per_thread_stream};
  if (known.handler->on_entry != nullptr) known.handler->on_entry(driver_call_);
  return &driver_call_;
}

const DriverCall& ThreadCalls::finish_handled(const CallSite& site, uint32_t result) {
  driver_call_.site = site;
  driver_call_.result = DriverResult{result};
  std::exchange(handled_, nullptr)->handler->on_exit(driver_call_);
  driver_call_.executable.reset();
  return driver_call_;
}

void ThreadCalls::leave(KnownCall& known, const void* params, uint32_t result) {
  if (known.names_handles && is_failure(result) && is_in_call()) note_failed_arguments(cuda_, call_, params);
  if (known.is_unknown && result == 0 && !known.was_reported.exchange(true))
    note_unknown_call(cuda_, known.name);
  if (outermost_ != &known) return;
  outermost_ = nullptr;
  Recorder& recorder = cuda_.recorder;
  record::Call& call = call_.record;
  if ((only_watched_ || !call_.kept) && !call.changed_state && !is_failure(result))
    return recorder.leave_call();
  const OwnTime::Reading ended = own_time.now();
  call.duration = ended.time - call.start;
  call.own_time = ended.own_time - call_.own_time_before;
  call.result = result;
  if (is_failure(result)) {
    call.sequence = recorder.next_sequence();
    call_.origin(cuda_.origins);
    cuda_.output.metrics.note_failure();
    note_capture_states(cuda_, call_);
    cuda_.rebuilds.keep_all();
  }
  const SharedRebuild rebuild = std::move(call_.rebuild);
  rebuild && !is_failure(result) ? rebuild->add(call, call_.part) : recorder.write(call);
  recorder.leave_call();
  if (is_failure(result)) recorder.sync();  // the program may be about to abort
}

record::Stamp ThreadCalls::stamp() {
  if (is_in_call()) return call_.stamp(cuda_.recorder);
  return cuda_.recorder.stamp();
}

// A node made by a call that is newer than the call table. The driver cannot be queried from here.
void ThreadCalls::record_stray_nodes() {
  if (strays_.new_nodes().empty()) return;
  const NewObjects::NewNode& node = strays_.new_nodes().back();
  cuda_.gpu_launches_work = true;  // it may be a conditional one
  cuda_.rebuilds.keep_all();
  Recorder& recorder = cuda_.recorder;
  recorder.write(record::NodeAdded{.stamp = recorder.stamp(),
                                   .node = node.id,
                                   .handle = address_of(node.handle),
                                   .dependencies = strays_.dependencies_of(node.id),
                                   .params = share(UnknownNode{})});
  strays_.clear();
}

void ThreadCalls::record_context_destroyed(CUcontext context) {
  record::ContextDestroyed destroyed{.stamp = stamp(), .context = address_of(context)};
  if (is_in_call()) destroyed.stamp.origin = call_.origin(cuda_.origins);
  cuda_.recorder.write(destroyed);
  cuda_.output.metrics.forget_unfinished();
  cuda_.captures.close_all_in(destroyed.context);  // their streams go with it
  cuda_.functions.forget_all();
}

// The log also names the failures of calls that we do not intercept.
void ThreadCalls::record_driver_log(LogLevel level, std::string text) {
  while (text.ends_with('\n')) text.pop_back();
  record::DriverLog log{.stamp = stamp(), .level = level, .text = std::move(text)};
  if (!is_in_call()) log.stamp.origin = cuda_.origins.current();
  cuda_.recorder.write(log);
  if (!is_in_call()) cuda_.recorder.sync();
}

}  // namespace ctrace::injection
