#include "analysis/steps/warm_up.h"

#include <algorithm>
#include <ranges>

#include "analysis/statistics.h"

namespace ctrace {
namespace {

// Loops that launch graphs, none of which another loop launches.
std::set<CallSite> loops_with_own_graphs(const Steps& found) {
  std::map<ExecutableId, std::set<CallSite>> launchers;
  for (const Step& step : found.all()) {
    for (const GpuRequest& request : found.requests_of(step)) {
      if (request.launch != nullptr && step.is_in_loop)
        launchers[request.launch->executable].insert(step.loop);
    }
  }
  std::set<CallSite> own;
  for (const auto& [executable, loops] : launchers) own.insert(loops.begin(), loops.end());
  for (const auto& [executable, loops] : launchers) {
    if (loops.size() > 1) std::ranges::for_each(loops, [&](CallSite loop) { own.erase(loop); });
  }
  return own;
}

// Loops that precede the longest loop, are much shorter than it, and never run again.
size_t length_of_short_loops(const Steps& found) {
  constexpr size_t kLongestWarmUp = 50;
  const std::vector<Step>& steps = found.all();
  const std::set<CallSite> working = loops_with_own_graphs(found);
  std::unordered_map<CallSite, std::pair<size_t, size_t>> loops;  // how many steps, and the last
  size_t longest = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    auto& [count, last] = loops[steps[i].loop];
    count += steps[i].is_in_loop ? 1 : 0;
    last = i;
    longest = std::max(longest, count);
  }
  const auto is_short = [&](const Step& step) {
    const size_t count = loops.at(step.loop).first;
    return !step.is_in_loop ||
           (count <= kLongestWarmUp && 2 * count < longest && !working.contains(step.loop));
  };
  auto length = static_cast<size_t>(std::ranges::find_if_not(steps, is_short) - steps.begin());
  for (size_t i = length; i-- > 0;) {
    if (steps[i].is_in_loop && loops.at(steps[i].loop).second >= length) length = i;
  }
  return length;
}

bool builds_a_graph(const Steps& found, const Step& step, CallSites& sites) {
  const Process& process = found.process();
  const std::vector<Instantiation>& made = process.built.instantiations;
  const auto next = std::ranges::lower_bound(made, step.span.start, {},
                                             [](const Instantiation& one) { return one.moment.time; });
  if (next != made.end() && next->moment.time < step.span.end) return true;
  // XLA builds in the call that then launches, before the step's first work.
  return std::ranges::any_of(found.requests_of(step), [&](const GpuRequest& request) {
    const Executable* executable =
        request.launch == nullptr ? nullptr : process.executable(request.launch->executable);
    return executable != nullptr && has_python_stack(process, executable->created.origin) &&
           process.first_launch(*executable, 0) == request.launch &&
           sites.of(executable->created.origin) == step.loop;
  });
}

// The warm-up extends to the last graph build that closely follows the start or another build. In a program
// that keeps building graphs, it ends before the first launch.
size_t length_with_builds(const Steps& found, size_t from, CallSites& sites) {
  constexpr size_t kFurthestApart = 8;
  const std::vector<Step>& steps = found.all();
  size_t length = from;
  for (size_t i = from; i < std::min(steps.size(), length + kFurthestApart); ++i) {
    if (builds_a_graph(found, steps[i], sites)) length = i + 1;
    if (2 * (length - from) <= steps.size() - from) continue;
    const auto first = std::span(steps).subspan(from, std::min(steps.size() - from, kFurthestApart));
    const auto launching = std::ranges::find_if(first, [](const Step& step) { return step.launches != 0; });
    return launching == first.end() ? from : from + static_cast<size_t>(launching - first.begin());
  }
  return length;
}

bool runs_a_new_kernel(const Steps& found, const Step& step) {
  const auto name_of = [&](const GpuRequest& request) {
    return request.is_kernel() ? found.process().shape_of(*request.work).name : StringId{};
  };
  std::set<StringId> known = {StringId{}};
  for (const GpuRequest& request : found.requests().first(step.first)) known.insert(name_of(request));
  return std::ranges::any_of(found.requests_of(step),
                             [&](const GpuRequest& request) { return !known.contains(name_of(request)); });
}

// A kernel's first run loads it, and a library's first call initialises it. Both are over once the program
// has built a graph.
size_t length_with_cold_start(const Steps& found, size_t from) {
  constexpr Nanoseconds kSlower = 3;
  const std::vector<Step>& steps = found.all();
  const std::vector<Instantiation>& made = found.process().built.instantiations;
  if (from == steps.size() || (!made.empty() && made.front().moment.time < steps[from].span.end)) return from;
  if (!runs_a_new_kernel(found, steps[from])) return from;
  std::vector<Nanoseconds> alike;
  for (const Step& step : steps) {
    if (step.loop == steps[from].loop && step.launches == 0)
      alike.push_back(step.parts.idle + step.parts.own_time);
  }
  const Nanoseconds usual_idle = distribution_of(std::move(alike)).median;
  return steps[from].time() / kSlower > steps[from].parts.busy() + usual_idle ? from + 1 : from;
}

}  // namespace

size_t warm_up_length(const Steps& found, CallSites& sites, bool named) {
  const std::vector<Step>& steps = found.all();
  const size_t before_loop = named ? 0 : length_of_short_loops(found);
  const size_t length = length_with_builds(found, before_loop, sites);
  const bool had_some = std::ranges::any_of(std::span(steps).first(length), &Step::is_in_loop);
  return named || had_some ? length : length_with_cold_start(found, length);
}

std::set<CallSite> loops_before_captures(const Steps& found) {
  constexpr size_t kMostSteps = 10;
  const std::vector<Step>& steps = found.all();
  if (std::ranges::all_of(steps, [](const Step& step) { return step.launches == 0; })) return {};
  std::set<CallSite> before;
  std::set<CallSite> others;
  size_t distance = kMostSteps;
  Nanoseconds next_began = kNever;
  for (const Step& step : steps | std::views::reverse) {
    const std::span<const GpuRequest> requests = found.requests_of(step);
    distance =
        found.process().has_capture_in({.start = requests.back().made, .end = next_began}) ? 0 : distance + 1;
    if (step.launches != 0) distance = kMostSteps;
    (distance < kMostSteps ? before : others).insert(step.loop);
    next_began = requests.front().made;
  }
  std::erase_if(before, [&](CallSite loop) { return others.contains(loop); });
  return before;
}

}  // namespace ctrace
