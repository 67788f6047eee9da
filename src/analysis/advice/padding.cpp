// padding: steps that replay a graph for a larger size than they have.
#include <fmt/format.h>

#include "analysis/advice/batch_sizes.h"

namespace ctrace {
namespace {

double replay_time(const Process& process, const StepKind& kind) {
  double time = 0;
  for (const Executable* executable : kind.executables)
    time += static_cast<double>(replay_times(process, executable->launches).typical().median);
  return time;
}

// Where the GPU waits for the host anyway, a shorter replay gains nothing.
double slack_after_replays(const UntracedStep& step) {
  double slack = 0;
  for (size_t at = 1; at < step.requests.size(); ++at)
    slack += step.requests[at - 1].launch != nullptr ? step.launch_delay(at) : 0;
  return slack;
}

// For each graph size, the factor that scales the steps of known size up to all steps that launch those
// graphs.
std::map<uint64_t, double> scales_of_known_steps(const Advisor& advisor, const BatchSizes& sizes) {
  std::map<uint64_t, double> scales;
  for (const UntracedStep& step : advisor.untraced) {
    const auto real = sizes.real.find(step.step);
    if (real == sizes.real.end() || step.step->launches == 0) continue;
    if (const auto graph = sizes.graphs.lower_bound(real->second); graph != sizes.graphs.end())
      scales[graph->first] += step.weight;
  }
  for (auto& [size, scale] : scales)
    scale = static_cast<double>(sizes.graphs.at(size)->steps.size()) /
            static_cast<double>(advisor.steps.all().size()) / scale;
  return scales;
}

}  // namespace

void advise_on_padding(Advisor& advisor) {
  BatchSizes sizes = batch_sizes(advisor);
  read_sizes_from_frames(advisor, sizes);
  const std::map<uint64_t, double> scales = scales_of_known_steps(advisor, sizes);
  std::map<uint64_t, double> replays;
  for (const auto& [size, kind] : sizes.graphs) replays[size] = replay_time(advisor.process, *kind);
  std::map<uint64_t, double> gains;
  std::map<uint64_t, double> weights;
  for (const UntracedStep& step : advisor.untraced) {
    const auto real = sizes.real.find(step.step);
    if (real == sizes.real.end() || step.step->launches == 0) continue;
    const auto above = replays.lower_bound(real->second);
    if (above == replays.begin() || above == replays.end()) continue;
    const auto below = std::prev(above);
    const double gain = (above->second - below->second) * static_cast<double>(above->first - real->second) /
                            static_cast<double>(above->first - below->first) -
                        slack_after_replays(step);
    if (gain <= 0) continue;
    const double weight = step.weight * scales.at(above->first);
    gains[real->second] += weight * gain;
    weights[real->second] += weight;
  }
  if (gains.empty()) return;
  const uint64_t worst =
      std::ranges::max_element(gains, {}, &std::pair<const uint64_t, double>::second)->first;
  const auto above = replays.lower_bound(worst);
  Advice& advice = advisor.add(
      "padding", advisor.origin_of(sizes.graphs.at(above->first)->executables.front()->graph).frame);
  double weight = 0;
  for (const auto& [size, gain] : gains) {
    advice.time_gain += gain;
    weight += weights[size];
  }
  advice.message = "inputs are padded to a larger graph's size in " + advisor.steps_text(weight);
  advice.note(fmt::format(
      "the largest loss is from padding {} to {}={}, in {}: replays take {} at that size, and {} at size {}",
      worst, sizes.variable, above->first, advisor.steps_text(weights[worst]), time_text(above->second),
      time_text(std::prev(above)->second), std::prev(above)->first));
  advice.note(sizes.basis);
  advice.note(
      "the gain assumes that time grows linearly between two sizes; each new graph costs memory and capture "
      "time");
  advice.change =
      fmt::format("add {} to {}",
                  gains.size() <= kMostSizesNamed ? sizes_text(gains) : "sizes such as " + sizes_text(gains),
                  advisor.remedies.sizes);
}

}  // namespace ctrace
