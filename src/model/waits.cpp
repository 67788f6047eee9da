#include "model/waits.h"

#include <algorithm>

#include "model/wait_calls.h"

namespace ctrace {

Waits::Waits(const Process& process) : process_(process) {
  for (const Call& call : process.host.calls) {
    if (!call.returned || call.result != 0) continue;
    const WaitsFor waits = waits_for(process.strings.raw(call.name));
    if (waits == WaitsFor::kStream) calls_[stream_of(call.stream, call.thread)].push_back(&call);
    if (waits == WaitsFor::kDevice) calls_[{Address{}, call.thread}].push_back(&call);
  }
  for (auto& [stream, calls] : calls_) std::ranges::sort(calls, {}, &Call::start);
}

Nanoseconds Waits::over_by(const Launch& launch) const {
  const Call* call = process_.call(launch.moment.correlation);
  return call == nullptr ? kNever : over_by(*call);
}

Nanoseconds Waits::over_by(const Call& call) const {
  Nanoseconds earliest = kNever;
  for (const Stream& stream : {stream_of(call.stream, call.thread), Stream{Address{}, call.thread}}) {
    const auto calls = calls_.find(stream);
    if (calls == calls_.end()) continue;
    const auto next = std::ranges::lower_bound(calls->second, call.end(), {}, &Call::start);
    if (next != calls->second.end()) earliest = std::min(earliest, (*next)->end());
  }
  return earliest;
}

}  // namespace ctrace
