#include "analysis/steps/gpu_activity.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/frameworks.h"
#include "analysis/naming.h"
#include "model/wait_calls.h"
#include "model/xla.h"

namespace ctrace {
namespace {

void merge(std::vector<Period>& periods) {
  std::ranges::sort(periods, {}, &Period::start);
  size_t kept = 0;
  for (const Period& next : periods) {
    if (kept != 0 && next.start <= periods[kept - 1].end) {
      periods[kept - 1].end = std::max(periods[kept - 1].end, next.end);
    } else {
      periods[kept++] = next;
    }
  }
  periods.resize(kept);
}

Nanoseconds overlap(const Period& a, const Period& b) {
  return std::max<Nanoseconds>(std::min(a.end, b.end) - std::max(a.start, b.start), 0);
}

std::span<const Period> touching(const std::vector<Period>& merged, const Period& span) {
  const auto first = std::ranges::upper_bound(merged, span.start, {}, &Period::end);
  return {first, std::ranges::lower_bound(first, merged.end(), span.end, {}, &Period::start)};
}

Nanoseconds covered(const std::vector<Period>& merged, const Period& span) {
  Nanoseconds total = 0;
  for (const Period& one : touching(merged, span)) total += overlap(one, span);
  return total;
}

// Calls inside a repeated capture are not recorded, but the stamps at its start and end give the tracer's
// total time in them.
std::vector<std::pair<Period, Nanoseconds>> own_times_of(const Process& process, ThreadId thread) {
  std::vector<std::pair<Period, Nanoseconds>> all;
  const Moment* began = nullptr;
  for (const Change& change : process.host.changes) {
    const Moment& moment = change.moment;
    if (moment.thread != thread) continue;
    if (std::holds_alternative<record::CaptureBegan>(change.record)) began = &moment;
    if (std::holds_alternative<record::Recaptured>(change.record) && began != nullptr)
      all.emplace_back(Period{.start = began->time, .end = moment.time}, moment.own_time - began->own_time);
  }
  for (const Call& call : process.host.calls) {
    if (call.thread == thread && call.own_time != 0)
      all.emplace_back(Period{.start = call.start, .end = call.end()}, call.own_time);
  }
  std::ranges::sort(all, {}, [](const auto& one) { return one.first.start; });
  std::vector<std::pair<Period, Nanoseconds>> disjoint;
  for (const auto& [period, own] : all) {
    if (!disjoint.empty() && period.end <= disjoint.back().first.end) continue;
    const Nanoseconds start =
        disjoint.empty() ? period.start : std::max(period.start, disjoint.back().first.end);
    if (start < period.end)
      disjoint.emplace_back(Period{.start = start, .end = period.end},
                            std::clamp<Nanoseconds>(own, 0, period.end - start));
  }
  return disjoint;
}

// XLA names its own ranges after its internals.
std::string range_phrase(const std::string& name) {
  if (name.starts_with("Thunk:#hlo_op=command_buffer")) return " in XLA's launch of a graph";
  if (name.starts_with("Thunk:#name=")) return " in " + xla_value_in(name, "name");
  return " in range \"" + name + "\"";
}

}  // namespace

GpuActivity::GpuActivity(const Process& process, std::span<const GpuRequest> requests, ThreadId thread)
    : process_(process), thread_(thread), own_times_(own_times_of(process, thread)) {
  for (const Work* work : collective_work(process))
    collectives_.push_back({.start = work->start, .end = work->end()});
  merge(collectives_);
  with_replays_ = collectives_;
  for (const Launch& launch : process.device.launches) {
    if (launch.timing != Timing::kNothing)
      with_replays_.push_back({.start = launch.start, .end = launch.end()});
  }
  merge(with_replays_);
  busy_ = with_replays_;
  for (const GpuRequest& request : requests) {
    if (request.work != nullptr && !process.is_light())
      busy_.push_back({.start = request.start, .end = request.end});
  }
  merge(busy_);
}

TimeParts GpuActivity::parts_of(const Period& span) const {
  TimeParts parts{.collectives = covered(collectives_, span)};
  parts.replay = covered(with_replays_, span) - parts.collectives;
  parts.eager = covered(busy_, span) - parts.replay - parts.collectives;
  for (const Period& gap : gaps_in(span)) parts.own_time += own_time_in(gap);
  parts.idle = span.length() - parts.own_time - parts.busy();
  return parts;
}

std::vector<Period> GpuActivity::gaps_in(const Period& span) const {
  std::vector<Period> gaps;
  Nanoseconds from = span.start;
  for (const Period& busy : touching(busy_, span)) {
    if (busy.start > from) gaps.push_back({.start = from, .end = busy.start});
    from = busy.end;
  }
  if (span.end > from) gaps.push_back({.start = from, .end = span.end});
  return gaps;
}

Nanoseconds GpuActivity::own_time_in(const Period& gap) const {
  double total = 0;
  for (auto one = std::ranges::upper_bound(own_times_, gap.start, {},
                                           [](const auto& each) { return each.first.end; });
       one != own_times_.end() && one->first.start < gap.end; ++one) {
    const auto& [period, own] = *one;
    total += static_cast<double>(own) * static_cast<double>(overlap(period, gap)) /
             static_cast<double>(period.length());
  }
  return static_cast<Nanoseconds>(total);
}

std::string GpuActivity::host_during(const Period& gap) const {
  // A synchronisation on another thread spans every gap but causes none, so it is ignored.
  const Call* widest = nullptr;
  Nanoseconds most = 0;
  // The longest period in which the launching thread was not in a CUDA call.
  std::pair<const Call*, const Call*> around;
  Nanoseconds longest = 0;
  const Call* previous = nullptr;
  for (const Call& call : process_.host.calls) {
    const Nanoseconds inside = overlap({.start = call.start, .end = call.end()}, gap);
    if (inside > most && (call.thread == thread_ || !is_wait(process_.strings.raw(call.name))))
      std::tie(widest, most) = std::pair(&call, inside);
    if (call.thread != thread_) continue;
    const Nanoseconds outside =
        previous == nullptr ? 0 : overlap({.start = previous->end(), .end = call.start}, gap);
    if (outside > longest) std::tie(around, longest) = std::pair(std::pair(previous, &call), outside);
    previous = &call;
  }
  const auto text_of = [&](const Call& call) {
    return process_.strings.raw(call.name) +
           at_place(process_, {{.origin = call.origin == OriginId{} ? call.work_origin : call.origin}});
  };
  if (widest != nullptr && most >= longest)
    return text_of(*widest) +
           (widest->thread == thread_ ? "" : " on " + thread_phrase(process_, widest->thread));
  if (longest == 0) return "host code";
  const record::Annotation* innermost = nullptr;
  for (const record::Annotation& range : process_.host.annotations) {
    if (range.thread == thread_ &&
        2 * overlap({.start = range.start, .end = range.start + range.duration}, gap) > gap.length())
      innermost = &range;
  }
  return fmt::format("host code{} between {} and {}",
                     innermost == nullptr ? "" : range_phrase(innermost->text), text_of(*around.first),
                     text_of(*around.second));
}

}  // namespace ctrace
