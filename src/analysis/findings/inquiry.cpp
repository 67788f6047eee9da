#include "analysis/findings/inquiry.h"

namespace ctrace {

Inquiry::Inquiry(const Process& subject)
    : process(subject),
      troubled_captures(troubled_captures_of(subject)),
      series(series_of(subject)),
      fault(fault_of(subject)) {
  for (const Failure& failure : process.host.failures) {
    if (failure.moment.correlation != Correlation{}) failures_[failure.moment.correlation] = &failure;
  }
}

Finding* Inquiry::add(Severity severity, Moment culprit, const std::string& call, std::string_view variant) {
  const std::optional<Frame>& frame = process.origin(culprit.origin).frame;
  std::string cause = fmt::format("{} {} {} {} {}", id_, name_of(severity), call,
                                  frame ? frame->place(/*whole_path=*/true) : "", variant);
  const auto [entry, added] = by_cause_.try_emplace(cause);
  if (added) {
    entry->second = &findings.emplace_back(Finding{.id = id_,
                                                   .severity = severity,
                                                   .call = call,
                                                   .places = {{&process, culprit}},
                                                   .cause = std::move(cause)});
  }
  last_ = entry->second;
  ++last_->count;
  return added ? last_ : nullptr;
}

Finding* Inquiry::report(Severity severity, Moment culprit, std::string_view variant) {
  const Call* call = process.call(culprit.correlation);
  if (call != nullptr && culprit.origin == OriginId{}) culprit.origin = call->origin;
  return add(severity, culprit, call_name(process, culprit), variant);
}

Finding* Inquiry::report(Severity severity, const Failure& culprit, std::string_view variant) {
  explain(culprit);
  // Autograd's thread has no source line of its own.
  const Origin& own = process.origin(culprit.moment.origin);
  Moment moment = culprit.moment;
  if (own.backward_call != OriginId{}) moment.origin = own.backward_call;
  Finding* finding = add(severity, moment, culprit.call, fmt::format("{} {}", culprit.result, variant));
  if (finding != nullptr) {
    finding->note(fmt::format("{} returned {}", culprit.call, result_name(culprit.api, culprit.result)));
    if (!culprit.reason.empty()) finding->note("the driver says: " + culprit.reason);
    if (own.backward_call != OriginId{} && own.frame) {
      const std::string& module = process.module_path(own);
      finding->note(fmt::format("autograd made that call in the backward pass of {}{}", own.text,
                                module.empty() ? "" : " [" + module + "]"));
    }
  }
  return finding;
}

const Failure* Inquiry::unexplained_failure(const Moment& moment) const {
  const auto found = failures_.find(moment.correlation);
  return found == failures_.end() || is_explained(*found->second) ? nullptr : found->second;
}

std::string Inquiry::outcome(const LaunchedNode& use, const Launch& first) const {
  const Call* call = process.call(first.moment.correlation);
  if (call != nullptr && !call->returned && !process.status.running)
    return "the process died during that launch";
  const bool faulted = fault && std::ranges::any_of(fault->in_flight, [&](uint32_t index) {
                         const Launch& launch = process.device.launches[index];
                         return launch.executable == use.executable.id &&
                                launch.moment.sequence >= first.moment.sequence &&
                                launch.moment.sequence < use.until;
                       });
  return faulted ? "a GPU fault followed" : "";
}

void Inquiry::blame(const Executable& executable) {
  std::vector<ExecutableId>& blamed = last_->executables;
  if (blamed.empty() || blamed.back() != executable.id) blamed.push_back(executable.id);
}

}  // namespace ctrace
