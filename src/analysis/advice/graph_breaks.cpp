// graph-break and tiny-graphs: idle time between two replays that one graph would not have.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/advice/obstacles.h"
#include "analysis/advice/places.h"
#include "analysis/naming.h"
#include "analysis/profile.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

// The sums are weighted by UntracedStep::weight.
struct Breaks {
  explicit Breaks(const Process& process) : obstacles(process) {}

  WeightedOrigins origins;
  CaptureObstacles obstacles;
  double count = 0;
  double gain = 0;
  double operations = 0;
  const Executable* next = nullptr;  // one of the graphs that come after

  void add(const UntracedStep& step, const Executable* executable, double delay) {
    count += step.weight;
    gain += step.weight * delay;
    next = executable;
  }
};

bool is_tiny(const Executable& executable) {
  constexpr size_t kMostNodes = 3;
  return executable.layout.slots.size() <= kMostNodes && !has_conditional(executable.layout);
}

class BreakFinder {
 public:
  explicit BreakFinder(Advisor& advisor)
      : advisor_(advisor), process_(advisor.process), tiny_(process_), bare_(process_) {}

  void look_at(const UntracedStep& step);
  void add_advice() const;

 private:
  void look_between(const UntracedStep& step, size_t first, size_t launch, const Executable& executable);
  void look_before(const UntracedStep& step, size_t launch, const Executable& executable);
  Advice& add_advice(std::string_view id, const Breaks& breaks, std::string_view change) const;

  Advisor& advisor_;
  const Process& process_;
  Breaks tiny_;
  Breaks bare_;                            // with nothing between the graphs
  std::map<std::string, Breaks> by_line_;  // of the first eager work
};

void BreakFinder::look_at(const UntracedStep& step) {
  std::optional<size_t> previous;
  for (size_t at = 0; at < step.requests.size(); ++at) {
    if (step.requests[at].launch == nullptr) continue;
    const Executable* executable = process_.executable(step.requests[at].launch->executable);
    if (executable != nullptr && previous && *previous + 1 < at) {
      look_between(step, *previous + 1, at, *executable);
    } else if (executable != nullptr && (previous || (step.requests.size() == 1 && is_tiny(*executable)))) {
      look_before(step, at, *executable);
    }
    previous = at;
  }
}

// Joining the graphs would not remove other host work between two launches, so only the launch call counts.
void BreakFinder::look_before(const UntracedStep& step, size_t launch, const Executable& executable) {
  constexpr double kOnTheGpu = 1000;  // to start a graph, however early it was launched
  constexpr double kAroundTheCall = 3000;
  constexpr double kLongestCall = 17'000;  // the rest is for the nodes, and would remain too
  const Moment& moment = step.requests[launch].launch->moment;
  const Call* call = process_.call(moment.correlation);
  const double in_call =
      call == nullptr ? 0 : std::min(static_cast<double>(call->net_duration()), kLongestCall);
  const double delay = std::clamp(step.launch_delay(launch), kOnTheGpu, kAroundTheCall + in_call);
  Breaks& breaks = is_tiny(executable) ? tiny_ : bare_;
  breaks.add(step, &executable, delay);
  breaks.origins.add(moment.origin, delay);
}

void BreakFinder::look_between(const UntracedStep& step, size_t first, size_t launch,
                               const Executable& executable) {
  // Idle time after a wait belongs to idle-wait, and input copies belong to input-copies.
  const Region region{.first = first, .end = input_copies(process_, step, launch).first};
  double delay = 0;
  for (size_t at = first; at <= launch; ++at) {
    if (!step.waits_before(at).empty()) return;
    if (at <= region.end || at == launch) delay += step.launch_delay(at);
  }
  if (delay <= 0) return;
  const Origin& origin = process_.origin(step.requests[first].origin);
  Breaks& breaks =
      region.size() == 0
          ? bare_
          : by_line_.try_emplace(origin.frame ? origin.frame->text() : "", process_).first->second;
  breaks.add(step, &executable, delay);
  breaks.operations += step.weight * static_cast<double>(region.size());
  for (size_t at = first; at < std::max(region.end, first + 1); ++at)
    breaks.origins.add(step.requests[at].origin, 1);
  if (region.size() != 0) breaks.obstacles.add(step, region);
}

Advice& BreakFinder::add_advice(std::string_view id, const Breaks& breaks, std::string_view change) const {
  const std::optional<Frame> place = breaks.origins.heaviest(process_);
  Advice& advice = advisor_.add(id, place ? place : advisor_.origin_of(breaks.next->graph).frame);
  advice.time_gain = breaks.gain;
  advice.note(fmt::format("this happens {}, and the GPU idles for {} each time", per_step_text(breaks.count),
                          time_text(breaks.gain / breaks.count)));
  advice.change = change;
  return advice;
}

void BreakFinder::add_advice() const {
  if (tiny_.next != nullptr) {
    Advice& advice = add_advice("tiny-graphs", tiny_, advisor_.remedies.tiny);
    advice.message = "graphs of a few nodes take longer to launch than to run";
    advice.note(fmt::format("for example, {} has {}", graph_phrase(process_, tiny_.next->graph),
                            count_text(tiny_.next->layout.slots.size(), "node")));
  }
  if (bare_.next != nullptr)
    add_advice("graph-break", bare_, advisor_.remedies.join).message =
        "the GPU idles between consecutive graph launches";
  for (const auto& [line, breaks] : by_line_) {
    Advice& advice = add_advice("graph-break", breaks, advisor_.remedies.join);
    advice.message = fmt::format("{} between two graphs, which leaves the GPU idle",
                                 count_text(std::llround(breaks.operations / breaks.count),
                                            "eager operation runs", "eager operations run"));
    for (std::string& obstacle : breaks.obstacles.lines()) advice.note(std::move(obstacle));
  }
}

}  // namespace

void advise_on_graph_breaks(Advisor& advisor) {
  BreakFinder finder(advisor);
  for (const UntracedStep& step : advisor.untraced) {
    if (!step.is_part_of_rebuild) finder.look_at(step);
  }
  finder.add_advice();
}

}  // namespace ctrace
