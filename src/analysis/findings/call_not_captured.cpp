// call-not-captured: CUDA rejected a call during a capture, and the capture continued without it.
#include "analysis/findings/callers.h"
#include "analysis/findings/inquiry.h"

namespace ctrace {

void find_calls_not_captured(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  for (const CaptureHistory& history : inquiry.troubled_captures) {
    for (const Failure* failure : history.failures) {
      if (failure->moment.sequence > history.alive_until || inquiry.is_explained(*failure)) continue;
      // Programs that query the capture status may treat an error as the answer.
      if (failure->call.ends_with("IsCapturing") || failure->call.ends_with("GetCaptureInfo")) continue;
      const bool conflicts = is_capture_conflict(failure->result);
      if (!conflicts && !history.is_on_its_stream(process, *failure)) continue;
      Finding* finding = inquiry.report(Severity::kError, *failure);
      if (finding == nullptr) continue;
      finding->message =
          fmt::format("{} on {} failed during capture {}, so its work is missing from the graph",
                      failure->call, thread_phrase(process, failure->moment.thread), history.number);
      finding->note(history.text(process));
      finding->help = conflicts ? "use a call that can be captured (cudaMemcpyAsync for each copy of a "
                                  "batch), or move this call out of the capture and run it before each replay"
                                : "fix this call's arguments, and check its return value";
      if (const auto advice = conflicts ? advice_by_caller(process, *failure) : std::nullopt) {
        finding->note(advice->note);
        finding->help = advice->help;
      }
    }
  }
}

}  // namespace ctrace
