#include "analysis/steps/steps.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "analysis/eager_work.h"
#include "analysis/steps/iterations.h"
#include "analysis/steps/request_keys.h"
#include "analysis/steps/warm_up.h"
#include "model/wait_calls.h"

namespace ctrace {
namespace {

// Under CUPTI, the launch call after a sample waits for it to be delivered.
bool is_slowed_by_sampling(const Process& process, const Launch& launch) {
  const Executable* executable = process.executable(launch.executable);
  if (launch.timing != Timing::kWhole || executable == nullptr || process.is_light())
    return launch.timing != Timing::kWhole;
  const auto own = std::ranges::lower_bound(executable->launches, &launch - process.device.launches.data());
  return own != executable->launches.begin() &&
         process.device.launches[*std::prev(own)].timing == Timing::kByNode;
}

// A launch without a replay time still marks where a step is.
std::vector<GpuRequest> requests_in_order(const Process& process, bool with_setup, Period within) {
  std::vector<GpuRequest> requests = gpu_requests(process);
  for (const Launch& launch : process.device.launches) {
    const Nanoseconds made = launch.moment.time;
    if (launch.timing == Timing::kNothing && launch.succeeded() && !launch.from_device)
      requests.push_back({launch.moment.thread, made, launch.device, launch.stream, made, made, &launch});
  }
  for (const Work& work : process.device.untimed_work) {
    const Call& call = *process.call(work.correlation);
    requests.push_back(
        {call.thread, call.start, 0, 0, call.start, call.start, nullptr, &work, call.work_origin});
  }
  const SetupWork setup(process);
  std::erase_if(requests, [&](const GpuRequest& request) {
    return !within.touches(request.made, 0) ||
           (!with_setup && setup.holds(process.origin(request.origin), request.made));
  });
  std::ranges::stable_sort(requests, {}, &GpuRequest::made);
  return requests;
}

// The thread that submits the most work. Autograd's thread works for the thread that called backward(), and
// never synchronises.
ThreadId thread_of_loop(const Process& process, std::span<const GpuRequest> requests) {
  std::map<ThreadId, size_t> counts = {{ThreadId{process.identity.info.pid}, 0}};
  RequestKeyReader reader(process);
  for (const GpuRequest& request : requests) {
    const RequestKeys keys = reader.of(request);
    if (keys.phases != 1U << number(Phase::kBackward))
      counts[request.thread] += std::max<size_t>(keys.kernels, 1);
  }
  return std::ranges::max_element(counts, {}, &std::pair<const ThreadId, size_t>::second)->first;
}

std::vector<const Call*> waits_of(const Process& process, ThreadId thread) {
  std::unordered_map<StringId, bool> is_waiting;
  std::vector<const Call*> waits;
  for (const Call& call : process.host.calls) {
    if (call.thread != thread || !call.returned) continue;
    const auto [entry, added] = is_waiting.try_emplace(call.name);
    if (added) entry->second = waits_for(process.strings.raw(call.name)) != WaitsFor::kNothing;
    if (entry->second) waits.push_back(&call);
  }
  std::ranges::stable_sort(waits, {}, &Call::end);
  return waits;
}

std::vector<Period> ranges_named(const Process& process, const std::string& pattern) {
  std::vector<Period> spans;
  for (const record::Annotation& range : process.host.annotations) {
    if (is_range_called(range, pattern))
      spans.push_back({.start = range.start, .end = range.start + range.duration});
  }
  std::ranges::sort(spans, {}, &Period::start);
  return spans;
}

}  // namespace

bool is_range_called(const record::Annotation& range, const std::string& pattern) {
  return !range.mark && (range.text == pattern || fnmatch(pattern.c_str(), range.text.c_str(), 0) == 0);
}

Steps::Steps(const Process& process, const std::string& range, Period within)
    : process_(process),
      requests_(requests_in_order(process, /*with_setup=*/!range.empty(), within)),
      thread_(thread_of_loop(process, requests_)),
      waits_(waits_of(process, thread_)),
      activity_(process, requests_, thread_) {
  CallSites sites(process);
  steps_ = range.empty() ? find_in_loops(sites) : find_in_ranges(range, within);
  for (Step& step : steps_) measure(step);
  const bool is_at_start = process.part.covers(Correlation{}) && within.start < 0;
  const auto first =
      steps_.begin() + static_cast<ptrdiff_t>(is_at_start ? warm_up_length(*this, sites, !range.empty()) : 0);
  warm_up_.assign(steps_.begin(), first);
  steps_.erase(steps_.begin(), first);
  const std::set<CallSite> warming = range.empty() ? loops_before_captures(*this) : std::set<CallSite>();
  const auto is_warming = [&](const Step& step) { return warming.contains(step.loop); };
  std::ranges::copy_if(steps_, std::back_inserter(warm_up_), is_warming);
  std::erase_if(steps_, is_warming);
  std::erase_if(steps_, [](const Step& step) { return !step.is_in_loop; });
  if (steps_.empty()) warm_up_.clear();
  std::erase_if(warm_up_, [](const Step& step) { return !step.is_in_loop; });
  // Number the steps as the program does, counting the warm-up iterations of the same loop.
  size_t number = 0;
  for (const Step& step : warm_up_) number += step.loop == steps_.front().loop ? 1 : 0;
  for (Step& step : steps_) step.number = number++;
}

std::vector<Step> Steps::find_in_ranges(const std::string& range, Period within) const {
  const auto first_from = [&](Nanoseconds time) {
    return static_cast<size_t>(std::ranges::lower_bound(requests_, time, {}, &GpuRequest::made) -
                               requests_.begin());
  };
  std::vector<Step> found;
  for (const Period& span : ranges_named(process_, range)) {
    if (!process_.covers(span.start, span.end) || !within.touches(span.start, 0)) continue;
    Step step{.span = span, .first = first_from(span.start), .end = first_from(span.end)};
    for (const GpuRequest& request : requests_of(step)) step.span.end = std::max(step.span.end, request.end);
    found.push_back(step);
  }
  return found;
}

std::vector<Step> Steps::find_in_loops(CallSites& sites) const {
  const std::vector<Iteration> all = iterations_of(process_, requests_, waits_, sites);
  Successions successions = successions_of(all);
  std::vector<Step> found;
  for (const Iteration& one : all) {
    Step step{.first = one.first, .end = one.end, .loop = one.loop, .is_in_loop = one.is_in_loop};
    const Nanoseconds began =
        std::max(requests_[one.first].made, found.empty() ? -kNever : found.back().span.end);
    step.span = {.start = began, .end = std::max(began, one.waited_until)};
    for (const GpuRequest& request : requests_of(step)) step.span.end = std::max(step.span.end, request.end);
    // The host's time between two steps counts, but not what it does before a loop.
    if (const Step* before = found.empty() ? nullptr : &found.back();
        before != nullptr && before->end == one.first && before->is_in_loop &&
        (before->loop == one.loop || successions[{before->loop, one.loop}] > 2) &&
        process_.covers(before->span.start, began))
      step.span.start = before->span.end;
    if (process_.covers(requests_[one.first].made, requests_[one.end - 1].made)) found.push_back(step);
  }
  return found;
}

void Steps::measure(Step& step) const {
  step.parts = activity_.parts_of(step.span);
  for (const GpuRequest& request : requests_of(step)) {
    ++(request.launch != nullptr ? step.launches : step.eager_operations);
    step.sampled |= request.launch != nullptr && is_slowed_by_sampling(process_, *request.launch);
  }
}

std::span<const Call* const> Steps::waits_between(Nanoseconds from, Nanoseconds to) const {
  const auto first = std::ranges::upper_bound(waits_, from, {}, &Call::end);
  return {first, std::ranges::upper_bound(first, waits_.end(), to, {}, &Call::end)};
}

std::vector<const Step*> undisturbed(std::span<const Step* const> steps) {
  std::vector<const Step*> kept(steps.begin(), steps.end());
  if (std::ranges::any_of(steps, [](const Step* step) { return !step->sampled && step->launches != 0; }))
    std::erase_if(kept, [](const Step* step) { return step->sampled; });
  return kept;
}

Nanoseconds Steps::began() const {
  if (steps_.empty()) return -kNever;
  const Step& first = steps_.front();
  return std::min(first.span.start, first.first == first.end ? kNever : requests_[first.first].made);
}

std::vector<const Step*> Steps::each() const {
  std::vector<const Step*> each(steps_.size());
  std::ranges::transform(steps_, each.begin(), [](const Step& step) { return &step; });
  return each;
}

}  // namespace ctrace
