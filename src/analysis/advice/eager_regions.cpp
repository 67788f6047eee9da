// eager-region and eager-fallback: eager work that keeps the GPU waiting for its launches.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/advice/batch_sizes.h"
#include "analysis/advice/obstacles.h"
#include "analysis/advice/places.h"
#include "analysis/steps/request_keys.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

// The same region in many steps. The sums are weighted by UntracedStep::weight.
struct EagerRegions {
  explicit EagerRegions(const Process& process) : obstacles(process) {}

  void add(const UntracedStep& step, const CaptureGain& capture) {
    for (const GpuRequest& request : step.requests.subspan(capture.region.first, capture.region.size())) {
      origins.add(request.origin, 1);
      busy += step.weight * static_cast<double>(request.duration());
    }
    obstacles.add(step, capture.region);
    weight += step.weight;
    gain += step.weight * capture.time;
    operations += step.weight * static_cast<double>(capture.region.size());
    gains[step.step] = step.weight * capture.time;
  }

  // Adds the advice; the caller fills in its message and its change.
  Advice& add_advice(Advisor& advisor, std::string_view id) const {
    const WeightedOrigins::Place place = origins.around(advisor.process);
    Advice& advice = advisor.add(id, place.frame);
    advice.time_gain = gain;
    advice.note(place.extent);
    advice.note(fmt::format("in {}, {} take {} on the GPU, and launching them one by one adds {}",
                            advisor.steps_text(weight),
                            count_text(std::llround(operations / weight), "eager operation"),
                            time_text(busy / weight), time_text(gain / weight)));
    return advice;
  }

  WeightedOrigins origins;
  CaptureObstacles obstacles;
  double weight = 0;
  double gain = 0;
  double operations = 0;
  double busy = 0;
  std::unordered_map<const Step*, double> gains;
};

// The loops and models of the steps that launch graphs, to recognise an eager step that does the same work.
class GraphSteps {
 public:
  explicit GraphSteps(const Advisor& advisor) : reader_(advisor.process) {
    const auto only_replays = [&](const UntracedStep& step) {
      return step.step->launches != 0 && !advisor.process.has_capture_in(step.on_host());
    };
    const bool some_only_replay = std::ranges::any_of(advisor.untraced, only_replays);
    double weight = 0;
    for (const UntracedStep& step : advisor.untraced) {
      if (step.step->launches == 0) continue;
      loops_.insert(step.step->loop);
      models_.insert(model_of(step));
      if (some_only_replay && !only_replays(step)) continue;
      weight += step.weight;
      idle_ += step.weight * step.idle();
      time_ += step.weight * step.time();
    }
    models_.erase(0);
    idle_ /= weight > 0 ? weight : 1;
    time_ /= weight > 0 ? weight : 1;
  }

  bool could_run(const UntracedStep& eager) {
    return loops_.contains(eager.step->loop) || models_.contains(model_of(eager));
  }
  [[nodiscard]] double idle() const { return idle_; }
  [[nodiscard]] double time() const { return time_; }

 private:
  uint64_t model_of(const UntracedStep& step) {
    for (const GpuRequest& request : step.requests) {
      if (const uint64_t key = reader_.of(request).in_model; key != 0) return key;
    }
    return 0;
  }

  RequestKeyReader reader_;
  std::set<CallSite> loops_;
  std::set<uint64_t> models_;
  double idle_ = 0;  // the means, if possible of the steps that do not also capture
  double time_ = 0;
};

void add_fallback_advice(Advisor& advisor, const EagerRegions& fallbacks, const GraphSteps& graph_steps) {
  Advice& advice = fallbacks.add_advice(advisor, "eager-fallback");
  advice.message = advisor.steps_text(fallbacks.weight) + " fall back to eager launches";
  double time = 0;
  for (const UntracedStep& step : advisor.untraced)
    time += fallbacks.gains.contains(step.step) ? step.weight * step.time() : 0;
  advice.note(fmt::format("an eager step takes {}, and a step with graphs takes {}",
                          time_text(time / fallbacks.weight), time_text(graph_steps.time())));
  const auto warm_ups =
      static_cast<size_t>(std::ranges::count_if(advisor.untraced, [&](const UntracedStep& step) {
        return fallbacks.gains.contains(step.step) && step.is_compilers_warm_up();
      }));
  if (2 * warm_ups > fallbacks.gains.size()) {
    advice.note("torch.compile runs each new input shape eagerly once, before it captures a graph for it");
    advice.change =
        "pad the inputs up to a few fixed shapes, unless a longer run would soon have seen them all";
    return;
  }
  const BatchSizes sizes = batch_sizes(advisor);
  std::map<uint64_t, double> missing;
  for (const auto& [step, gain] : fallbacks.gains) {
    if (const auto size = sizes.real.find(step);
        size != sizes.real.end() && size->second > sizes.graphs.rbegin()->first)
      missing[size->second] += gain;
  }
  if (missing.empty()) {
    advice.change =
        "find out why these steps skip the graphs; if their size is the reason, add that size to " +
        std::string(advisor.remedies.sizes);
    return;
  }
  const std::pair<const uint64_t, double> largest = *missing.rbegin();
  advice.note(
      fmt::format("the largest graph in use was captured for {}={}, but these steps have sizes up to {}",
                  sizes.variable, sizes.graphs.rbegin()->first, largest.first));
  advice.note(sizes.basis);
  missing.rbegin()->second =
      fallbacks.gain + 1;  // always name the largest size: the others can be padded to it
  advice.change = fmt::format("add {} to {}", sizes_text(missing), advisor.remedies.sizes);
}

}  // namespace

void advise_on_eager_regions(Advisor& advisor) {
  GraphSteps graph_steps(advisor);
  EagerRegions fallbacks(advisor.process);
  std::map<std::tuple<CallSite, bool, bool>, EagerRegions> others;
  for (const UntracedStep& step : advisor.untraced) {
    if (step.is_part_of_rebuild) continue;
    const auto first_launch =
        static_cast<size_t>(std::ranges::find_if(step.requests, &GpuRequest::launch) - step.requests.begin());
    for (const Region& region : eager_regions(advisor.process, step)) {
      if (region.first > first_launch && region.end != step.requests.size()) continue;  // a graph break
      CaptureGain capture = gain_of_capturing(step, region);
      const bool falls_back = step.step->launches == 0 && graph_steps.could_run(step);
      // Even with graphs, the step would leave the GPU idle as long as the other steps do.
      if (falls_back) capture.time = std::max(std::min(capture.time, step.idle() - graph_steps.idle()), 0.0);
      if (capture.time <= 0 && !falls_back) continue;
      const std::tuple key(step.step->loop, step.step->launches == 0, region.first > first_launch);
      (falls_back ? fallbacks : others.try_emplace(key, advisor.process).first->second).add(step, capture);
    }
  }
  if (fallbacks.gain > 0) add_fallback_advice(advisor, fallbacks, graph_steps);
  for (const auto& [key, regions] : others) {
    const auto [loop, is_whole, is_after] = key;
    Advice& advice = regions.add_advice(advisor, "eager-region");
    advice.message =
        is_whole ? "the step runs without graphs, and the GPU idles between kernel launches"
                 : fmt::format("the GPU idles between the eager launches that come {} the step's graphs",
                               is_after ? "after" : "before");
    for (std::string& line : regions.obstacles.lines()) advice.note(std::move(line));
    const bool is_generates =
        !is_whole && advice.place && contains(advice.place->file, "/transformers/generation/");
    advice.change = is_generates ? kOwnDecodeLoop : advisor.remedies.capture;
  }
}

}  // namespace ctrace
