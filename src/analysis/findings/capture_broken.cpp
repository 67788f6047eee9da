// capture-broken: the call that invalidated a capture.
#include "analysis/findings/callers.h"
#include "analysis/findings/inquiry.h"
#include "model/wait_calls.h"

namespace ctrace {
namespace {

bool is_broken(const Process& process, const CaptureHistory& history) {
  const uint32_t result = number(history.capture->result);
  if (history.capture->ended) return result == kCaptureInvalidated || result == kCaptureWrongThread;
  return history.found_dead || std::ranges::any_of(history.failures, [&](const Failure* failure) {
           return failure->moment.sequence > history.alive_until &&
                  (is_capture_conflict(failure->result) ||
                   (failure->result == kCaptureInvalidated && history.is_on_its_stream(process, *failure)));
         });
}

const Failure* find_culprit(const Process& process, const CaptureHistory& history) {
  const Failure* raced = nullptr;  // on another thread, and so perhaps numbered before the last node
  for (const Failure* failure : history.failures) {
    const bool conflicts = is_capture_conflict(failure->result);
    if (failure->moment.sequence < history.alive_until) {
      if (conflicts && failure->moment.thread != history.capture->began.thread) raced = failure;
    } else if (conflicts ||
               (failure->result != kCaptureInvalidated && history.is_on_its_stream(process, *failure))) {
      return failure;
    }
  }
  return raced;
}

std::string help_for(const Process& process, const CaptureHistory& history, const Failure& culprit) {
  const auto has = [&](std::string_view part) { return culprit.call.find(part) != std::string::npos; };
  const bool pytorch = uses_pytorch(process);
  if (culprit.result == kCaptureWrongThread)
    return "end the capture on the thread that began it, or begin it in relaxed mode";
  if (has("EndCapture"))
    return "end the capture on the stream that began it, after joining the other streams to that one";
  if (has("Event") && !has("Record") && culprit.result != kCaptureImplicit &&
      !event_history(process, culprit).empty())
    return "a capture can wait only for events recorded in the same capture, and those events cannot be used "
           "outside it. Record the event in this capture, wait for it before the capture begins, or use "
           "cudaEventRecordExternal and cudaEventWaitExternal";
  if (culprit.result == kCaptureImplicit)
    return "run this call on the capturing stream instead of the default stream, or create the capturing "
           "stream with cudaStreamNonBlocking";
  if (!is_capture_conflict(culprit.result))
    return "fix this call: its error is not caused by the capture, but it invalidates the capture too";
  if (const WaitsFor waits = waits_for(culprit.call);
      waits == WaitsFor::kDevice || waits == WaitsFor::kContext)
    return "no capture mode allows synchronising the whole device. Synchronise before or after the capture, "
           "or synchronise only a stream that is not being captured";
  if (culprit.moment.thread != history.capture->began.thread &&
      history.capture->mode == CaptureMode::kGlobal) {
    return std::string("pause that thread during the capture, or capture in thread-local mode ") +
           (pytorch ? "(capture_error_mode=\"thread_local\")" : "(cudaStreamCaptureModeThreadLocal)");
  }
  if (has("Destroy") || has("Unload") || has("Free")) {
    return process.source.stacks.python.empty()
               ? "release the resource before the capture begins, or after it ends"
               : "release the resource before or after the capture. If the garbage collector released it, "
                 "call gc.collect() before the capture and gc.disable() during it";
  }
  if (is_wait(culprit.call) || has("Query")) {
    return std::string(
               "captured work does not run until the graph is replayed, so there is no result to wait for "
               "yet. Read the result after the replay") +
           (pytorch ? ". In PyTorch, .item(), .cpu(), print() and `if tensor:` all wait for the GPU" : "");
  }
  if (has("GraphLaunch"))
    return "launch that graph outside the capture, capture its operations directly, or add it as a child "
           "graph node";
  if (has("alloc") || has("Alloc"))
    return "allocate before the capture (run the code once to warm it up), or use cudaMallocAsync on the "
           "capturing stream";
  return "move this call to before the capture begins, or after it ends";
}

}  // namespace

void find_broken_captures(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  for (const CaptureHistory& history : inquiry.troubled_captures) {
    if (history.failures.empty() || !is_broken(process, history)) continue;
    const Failure* culprit = find_culprit(process, history);
    const auto first_victim = std::ranges::find(history.failures, kCaptureInvalidated, &Failure::result);
    if (culprit == nullptr && first_victim == history.failures.end()) continue;
    if (culprit == nullptr && inquiry.fault &&
        inquiry.fault->first->moment.sequence < (*first_victim)->moment.sequence)
      continue;
    const Failure& first = culprit != nullptr ? *culprit : **first_victim;
    Finding* finding = inquiry.report(Severity::kError, first);
    const auto victims = std::ranges::count_if(history.failures, [&](const Failure* failure) {
      return failure->moment.sequence > history.alive_until &&
             (failure->result == kCaptureInvalidated || is_capture_conflict(failure->result)) &&
             inquiry.explain(*failure);
    });
    if (finding == nullptr) continue;
    finding->note(history.text(process));
    if (victims != 0)
      finding->note(count_text(static_cast<uint64_t>(victims), "later call") + " failed as a result");
    if (culprit != nullptr) {
      finding->message = fmt::format("{} on {} broke capture {}", first.call,
                                     thread_phrase(process, first.moment.thread), history.number);
      const std::optional<CallerAdvice> advice =
          is_capture_conflict(first.result) ? advice_by_caller(process, first) : std::nullopt;
      finding->note(advice ? advice->note : event_history(process, first));
      finding->help = advice ? advice->help : help_for(process, history, first);
      continue;
    }
    finding->message = fmt::format(
        "capture {} was already invalid when {} was called, and no earlier call returned an error that "
        "explains why",
        history.number, first.call);
    if (const SharedNode* node = find_node(process.built.graphs, history.last_node))
      finding->note("the capture was still valid when it added " + node_phrase(process, **node));
    finding->help =
        "check what every thread does between the last captured operation and this call, such as destroying "
        "one of the capture's streams";
  }
}

}  // namespace ctrace
