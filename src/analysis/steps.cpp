#include "analysis/steps.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "analysis/frameworks.h"
#include "analysis/gpu_ranges.h"
#include "analysis/naming.h"
#include "model/wait_calls.h"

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

// The launch call after a sample waits for CUPTI to deliver it.
bool is_slowed_by_sampling(const Process& process, const Launch& launch) {
  const Executable* executable = process.executable(launch.executable);
  if (launch.timing != Timing::kWhole || executable == nullptr) return launch.timing != Timing::kWhole;
  const auto own = std::ranges::lower_bound(executable->launches, &launch - process.device.launches.data());
  return own != executable->launches.begin() &&
         process.device.launches[*std::prev(own)].timing == Timing::kByNode;
}

ThreadId busiest_thread(const Process& process, const std::vector<GpuRequest>& requests) {
  std::map<ThreadId, size_t> counts = {{ThreadId{process.identity.info.pid}, 0}};
  for (const GpuRequest& request : requests)
    counts[request.thread] += request.launch != nullptr || process.device.launches.empty() ? 1 : 0;
  return std::ranges::max_element(counts, {}, &std::pair<const ThreadId, size_t>::second)->first;
}

std::vector<Period> between_waits(const Process& process, ThreadId thread) {
  const Nanoseconds from =
      process.device.launches.empty() ? -kNever : process.device.launches.front().moment.time;
  std::vector<Period> spans;
  std::optional<Nanoseconds> previous;
  for (const Call& call : process.host.calls) {
    if (call.thread != thread || call.start < from || !call.returned) continue;
    if (waits_for(process.strings.raw(call.name)) == WaitsFor::kNothing) continue;
    if (previous) spans.push_back({.start = *previous, .end = call.end()});
    previous = call.end();
  }
  return spans;
}

// The calls inside a recaptured graph's capture have no records, but the stamps at its ends have their sum.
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

std::vector<Period> ranges_named(const Process& process, const std::string& pattern) {
  std::vector<Period> spans;
  for (const record::Annotation& range : process.host.annotations) {
    if (!range.mark && (range.text == pattern || fnmatch(pattern.c_str(), range.text.c_str(), 0) == 0))
      spans.push_back({.start = range.start, .end = range.start + range.duration});
  }
  std::ranges::sort(spans, {}, &Period::start);
  return spans;
}

}  // namespace

Steps::Steps(const Process& process, const std::string& range) : process_(process) {
  std::vector<GpuRequest> requests = gpu_requests(process);
  std::ranges::sort(requests, {}, &GpuRequest::made);
  thread_ = busiest_thread(process, requests);
  own_times_ = own_times_of(process, thread_);

  std::vector<Period> collectives;
  for (const Work* work : collective_work(process))
    collectives.push_back({.start = work->start, .end = work->end()});
  merge(collectives);
  std::vector<Period> with_replays = collectives;
  for (const Launch& launch : process.device.launches) {
    if (launch.timing != Timing::kNothing)
      with_replays.push_back({.start = launch.start, .end = launch.end()});
  }
  merge(with_replays);
  busy_ = with_replays;
  for (const GpuRequest& request : requests) busy_.push_back({.start = request.start, .end = request.end});
  merge(busy_);

  Step last_as_found;
  for (const Period& span : range.empty() ? between_waits(process, thread_) : ranges_named(process, range)) {
    if (!process.covers(span.start, span.end)) continue;
    Step step{.span = span};
    for (auto request = std::ranges::lower_bound(requests, span.start, {}, &GpuRequest::made);
         request != requests.end() && request->made < span.end; ++request) {
      ++(request->launch != nullptr ? step.launches : step.eager_operations);
      step.sampled |= request->launch != nullptr && is_slowed_by_sampling(process, *request->launch);
      if (!range.empty()) step.span.end = std::max(step.span.end, request->end);
    }
    // A wait that follows no launch, as after the copy of a result, belongs to the step before it.
    const bool extends = range.empty() && step.launches == 0 &&
                         (!process.device.launches.empty() || step.eager_operations == 0);
    if (!extends) {
      steps_.push_back(last_as_found = step);
    } else if (!steps_.empty() && steps_.back().span.end == span.start) {
      steps_.back().span.end = span.end;
      steps_.back().eager_operations += step.eager_operations;
    }
  }
  // What the program does before it exits is no part of a step.
  if (!steps_.empty()) steps_.back() = last_as_found;
  for (Step& step : steps_) {
    step.collectives = covered(collectives, step.span);
    step.replay = covered(with_replays, step.span) - step.collectives;
    step.eager = covered(busy_, step.span) - step.replay - step.collectives;
    for (const Period& gap : gaps_in(step)) step.own_time += own_time_in(gap);
    step.idle = step.time() - step.eager - step.replay - step.collectives;
  }
}

std::vector<Period> Steps::gaps_in(const Step& step) const {
  std::vector<Period> gaps;
  Nanoseconds from = step.span.start;
  for (const Period& busy : touching(busy_, step.span)) {
    if (busy.start > from) gaps.push_back({.start = from, .end = busy.start});
    from = busy.end;
  }
  if (step.span.end > from) gaps.push_back({.start = from, .end = step.span.end});
  return gaps;
}

Nanoseconds Steps::own_time_in(const Period& gap) const {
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

std::string Steps::host_during(const Period& gap) const {
  // A wait on another thread spans every gap, and causes none.
  const Call* widest = nullptr;
  Nanoseconds most = 0;
  // The longest stretch in which the launching thread was in no call.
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
    return process_.strings.raw(call.name) + at_place(process_, {{.origin = call.origin}});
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
                     innermost == nullptr ? "" : " in range \"" + innermost->text + "\"",
                     text_of(*around.first), text_of(*around.second));
}

}  // namespace ctrace
