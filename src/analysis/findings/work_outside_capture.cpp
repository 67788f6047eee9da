// work-outside-capture: a capturing thread sent work to a stream outside the capture.
#include "analysis/findings/callers.h"
#include "analysis/findings/inquiry.h"

namespace ctrace {

void find_work_outside_captures(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  std::map<ThreadId, std::vector<const Capture*>> by_thread;
  for (const Capture& capture : process.built.captures) by_thread[capture.began.thread].push_back(&capture);
  std::unordered_set<GraphId> launched_empty;
  for (const auto& [id, executable] : process.built.executables) {
    if (executable.layout.slots.empty() && !executable.launches.empty())
      launched_empty.insert(executable.graph);
  }

  std::map<const Capture*, CaptureHistory> histories;
  for (const Change& change : process.host.changes) {
    if (!std::holds_alternative<record::UncapturedWork>(change.record)) continue;
    const Moment& moment = change.moment;
    const std::vector<const Capture*>& own = by_thread[moment.thread];
    const auto begun = std::ranges::upper_bound(own, moment.sequence, {},
                                                [](const Capture* one) { return one->began.sequence; });
    const auto open = std::find_if(std::make_reverse_iterator(begun), own.rend(),
                                   [&](const Capture* one) { return one->until > moment.sequence; });
    if (open == own.rend() || (*open)->result != DriverResult{}) continue;
    const Capture& capture = **open;
    const auto [known, added] = histories.try_emplace(&capture);
    if (added)
      known->second = history_of(process, static_cast<size_t>(&capture - process.built.captures.data()));
    const CaptureHistory& history = known->second;
    const Call* call = process.call(moment.correlation);
    const Address stream = call == nullptr ? Address{} : call->stream;
    // A library fills its tables, as cuFFT does for a new plan, by calls that take no stream.
    if (stream == Address{} && is_made_by_a_library(process, moment.origin)) continue;
    // A copy of zero bytes adds no node, even on one of the capture's streams.
    if (std::ranges::any_of(history.branches, [&](const CaptureHistory::Branch& branch) {
          return branch.stream == stream_of(stream, moment.thread) &&
                 branch.forked.sequence < moment.sequence;
        }))
      continue;
    const bool empty = launched_empty.contains(capture.graph);
    Finding* finding = inquiry.report(empty ? Severity::kError : Severity::kWarning, moment);
    if (finding == nullptr) continue;
    finding->message = fmt::format(
        "{} used a stream that is not part of capture {}, so its work ran once and is missing from every "
        "replay",
        finding->call, history.number);
    if (stream != Address{})
      finding->note(fmt::format("the work went to {}, but the capture is on {}", stream_phrase(stream),
                                stream_phrase(capture.stream)));
    finding->note(history.text(process));
    if (empty) finding->note("the resulting graph is empty, so launching it did nothing");
    finding->help =
        uses_pytorch(process)
            ? "run this operation on torch.cuda.current_stream() (in an extension, "
              "at::cuda::getCurrentCUDAStream()), or fork its stream from the capturing stream with "
              "wait_stream() and join it back afterwards. If it is one-time set-up, do it before the capture"
            : "pass the capturing stream to this call, or fork its stream from the capturing stream with an "
              "event and join it back afterwards. If it is one-time set-up, do it before the capture";
  }
}

}  // namespace ctrace
