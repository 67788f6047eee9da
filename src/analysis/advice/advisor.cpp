#include "analysis/advice/advisor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analysis/steps/idle_times.h"
#include "analysis/units.h"

namespace ctrace {

namespace {

// A few steps that take many times as long as their kind's median are dropped: they include a one-time cost
// or a pause.
void drop_outliers(std::vector<UntracedStep>& steps) {
  constexpr double kTimesTheMedian = 5;
  constexpr size_t kStepsPerOutlier = 50;
  std::ranges::stable_sort(steps, {}, &UntracedStep::time);
  const double longest = kTimesTheMedian * steps[(steps.size() - 1) / 2].time();
  for (size_t left = 1 + (steps.size() / kStepsPerOutlier);
       left != 0 && steps.size() > 1 && steps.back().time() > longest; --left)
    steps.pop_back();
}

// A host that shares its cores can run at little over half its speed for many steps. Its full speed is that
// of the fastest tenth.
std::vector<UntracedStep> at_full_speed(const Steps& steps, std::span<const Step* const> alike) {
  constexpr double kSlowest = 0.5;
  std::vector<Nanoseconds> intervals;
  for (const Step* step : alike) intervals.push_back(usual_interval(steps, *step));
  std::vector<Nanoseconds> sorted = intervals;
  std::ranges::sort(sorted);
  const auto fast = static_cast<double>(sorted[sorted.size() / 10]);
  std::vector<UntracedStep> untraced;
  for (size_t i = 0; i < alike.size(); ++i) {
    const double speed = fast <= 0 || intervals[i] <= 0 ? 1 : fast / static_cast<double>(intervals[i]);
    untraced.emplace_back(steps, *alike[i], std::clamp(speed, kSlowest, 1.0));
  }
  return untraced;
}

// The steps that can stand in for each other. A step that captures a graph also samples its first replay, so
// if captures are common, such steps need their own group, or they would all be left out as slowed by
// sampling.
std::vector<std::vector<const Step*>> groups_of(const Steps& steps, std::span<const StepKind> kinds) {
  constexpr ptrdiff_t kCommon = 8;
  const auto captures = [&](const Step* step) { return steps.process().has_capture_in(step->span); };
  const bool are_common = std::ranges::count_if(steps.each(), captures) >= kCommon;
  std::vector<std::vector<const Step*>> groups;
  for (const StepKind& kind : kinds) {
    std::array<std::vector<const Step*>, 2> parts;
    for (const Step* step : kind.steps) parts.at(are_common && captures(step) ? 1 : 0).push_back(step);
    for (std::vector<const Step*>& part : parts) {
      if (!part.empty()) groups.push_back(std::move(part));
    }
  }
  return groups;
}

}  // namespace

UntracedStep::UntracedStep(const Steps& steps, const Step& traced, double host_speed)
    : step(&traced),
      requests(steps.requests_of(traced)),
      steps_(&steps),
      idle_(untraced_idle_times(steps, traced, host_speed)) {
  held_up = static_cast<double>(take_out_held_up(steps, traced, idle_));
}

double UntracedStep::idle() const {
  return std::accumulate(idle_.begin(), idle_.end(), 0.0,
                         [](double sum, Nanoseconds one) { return sum + static_cast<double>(one); });
}

Nanoseconds UntracedStep::made_before(size_t at) const {
  const size_t position = step->first + at;
  return position == 0 ? step->span.start : steps_->requests()[position - 1].made;
}

std::span<const Call* const> UntracedStep::waits_before(size_t at) const {
  return steps_->waits_between(made_before(at), requests[at].made);
}

double UntracedStep::launch_delay(size_t at) const {
  constexpr Nanoseconds kLongestLaunch = 500'000;
  const auto is_in_model = [&](size_t one) {
    return steps_->process().origin(requests[one].origin).module != ModuleId{};
  };
  const bool is_other_work =
      idle_[at] > kLongestLaunch && (at == 0 || !is_in_model(at - 1) || !is_in_model(at));
  return is_other_work || !waits_before(at).empty() ? 0 : idle(at);
}

void UntracedStep::shorten_idle(double by) {
  Nanoseconds& longest = *std::ranges::max_element(idle_);
  longest -= std::clamp<Nanoseconds>(std::llround(by), 0, std::max<Nanoseconds>(longest, 0));
}

bool UntracedStep::is_compilers_warm_up() const {
  return step->launches == 0 && std::ranges::any_of(requests, [&](const GpuRequest& request) {
           return steps_->process().origin(request.origin).is_in_cudagraph_trees;
         });
}

Period UntracedStep::on_host() const {
  return {.start = made_before(0), .end = made_before(requests.size())};
}

Advisor::Advisor(const Steps& found, std::span<const StepKind> their_kinds, bool with_times)
    : process(found.process()),
      steps(found),
      kinds(their_kinds),
      pools(process.has_all_launches() ? graph_pools(process) : std::vector<GraphPool>()),
      remedies(remedies_for(process)) {
  if (!with_times) return;
  for (const std::vector<const Step*>& group : groups_of(steps, kinds)) {
    std::vector<UntracedStep> kept = at_full_speed(steps, undisturbed(group));
    drop_outliers(kept);
    for (UntracedStep& step : kept) {
      step.weight = static_cast<double>(group.size()) / static_cast<double>(kept.size() * steps.all().size());
      step_time += step.weight * step.time();
      untraced.push_back(std::move(step));
    }
  }
  std::ranges::sort(untraced, {}, &UntracedStep::step);
}

Advice& Advisor::add(std::string_view id, std::optional<Frame> place) {
  Advice& advice = items.emplace_back();
  advice.id = id;
  advice.process = &process;
  advice.place = std::move(place);
  return advice;
}

const Origin& Advisor::origin_of(GraphId graph) const {
  const auto found = process.built.graphs.find(graph);
  return process.origin(found == process.built.graphs.end() ? OriginId{} : found->second.created.origin);
}

std::string Advisor::steps_text(double weight) const {
  const size_t all = steps.all().size();
  const auto some = static_cast<uint64_t>(std::llround(weight * static_cast<double>(all)));
  return some >= all ? "every step" : fmt::format("{} of {}", count_text(some), count_text(all, "step"));
}

std::string per_step_text(double count) {
  if (count > 0 && count < 0.5) return fmt::format("once in {:.0f} steps", 1 / count);
  const double rounded = std::round(10 * count) / 10;
  if (rounded == 2) return "twice per step";
  return rounded == 1 ? "once per step" : fmt::format("{} times per step", rounded);
}

std::string time_text(double duration) { return duration_text(std::llround(duration)); }

}  // namespace ctrace
