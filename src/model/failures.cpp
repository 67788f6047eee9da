#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <unordered_map>

#include "model/load_stages.h"

namespace ctrace {
namespace {

struct Verdict {
  uint32_t result = 0;
  std::string call;
};

// The driver ends what it logs of a failing call with "Returning 900 (CUDA_ERROR_...) from cuEventQuery".
std::optional<Verdict> parse_verdict(std::string_view text) {
  constexpr std::string_view kStart = "Returning ";
  constexpr std::string_view kFrom = ") from ";
  const size_t from = text.find(kFrom);
  if (!text.starts_with(kStart) || from == std::string_view::npos) return std::nullopt;
  Verdict verdict;
  std::from_chars(text.data() + kStart.size(), text.data() + from, verdict.result);
  text.remove_prefix(from + kFrom.size());
  verdict.call = text.substr(0, text.find('_'));
  return verdict;
}

// Correct programs use these calls as queries, and treat the error as the answer.
bool is_question(const Verdict& verdict) {
  constexpr auto kQuestions =
      std::to_array<std::string_view>({"cuCtxGetDevice", "cuFuncGetParamInfo", "cuKernelGetParamInfo",
                                       "cuPointerGetAttribute", "cuGetProcAddress"});
  return std::ranges::find(kQuestions, verdict.call) != kQuestions.end();
}

void append_sentence(std::string& text, const std::string& sentence) {
  if (!sentence.empty() && text.find(sentence) == std::string::npos)
    text.append(text.empty() ? "" : "; ").append(sentence);
}

}  // namespace

void find_failures(Process& process) {
  std::unordered_map<Correlation, size_t> recorded;
  std::set<std::string> reported;  // the driver logs a call's error after the call has exited
  for (const Call& call : process.host.calls) {
    if (!is_failure(call.result)) continue;
    recorded[call.correlation] = process.host.failures.size();
    reported.insert(process.strings.raw(call.name));
    process.host.failures.push_back({.moment = {{.sequence = call.sequence,
                                                 .correlation = call.correlation,
                                                 .time = call.start,
                                                 .origin = call.origin},
                                                call.thread},
                                     .call = process.strings.raw(call.name),
                                     .api = call.api,
                                     .result = call.result,
                                     .reason = {}});
  }
  std::unordered_map<ThreadId, std::string> reasons;
  for (const Change& change : process.host.changes) {
    const auto own = recorded.find(change.moment.correlation);
    Failure* failure = own == recorded.end() ? nullptr : &process.host.failures[own->second];
    if (failure != nullptr && failure->moment.sequence == 0)
      failure->moment.sequence = change.moment.sequence;
    const auto* log = std::get_if<record::DriverLog>(&change.record);
    if (log == nullptr || log->level != LogLevel{}) continue;
    const auto verdict = parse_verdict(log->text);
    if (!verdict) {
      append_sentence(failure != nullptr ? failure->reason : reasons[change.moment.thread], log->text);
      continue;
    }
    std::string reason = std::exchange(reasons[change.moment.thread], {});
    // Inside a recorded call, it is that call's result that counts: the runtime tries things that may fail.
    if (change.moment.correlation == Correlation{} && is_failure(verdict->result) && !is_question(*verdict) &&
        !reported.contains(verdict->call)) {
      process.host.failures.push_back({.moment = change.moment,
                                       .call = verdict->call,
                                       .api = Api::kDriver,
                                       .result = verdict->result,
                                       .reason = std::move(reason)});
    }
  }
  std::ranges::stable_sort(process.host.failures, {},
                           [](const Failure& failure) { return failure.moment.time; });
}

}  // namespace ctrace
