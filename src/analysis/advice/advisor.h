// What the rules of advice share while they look at one process.
#pragma once

#include <deque>

#include "analysis/advice/advice.h"
#include "analysis/advice/remedies.h"
#include "analysis/graph_pools.h"
#include "analysis/steps/step_kinds.h"

namespace ctrace {

// A step as it would run untraced. A position is an index into `requests`.
class UntracedStep {
 public:
  UntracedStep(const Steps& steps, const Step& traced, double host_speed);

  const Step* step;
  std::span<const GpuRequest> requests;
  double weight = 0;  // its share in the mean step
  // See take_out_held_up(). No change to the program would remove it, so it does not count as idle time.
  double held_up = 0;
  bool is_part_of_rebuild = false;  // the gain of `rebuilds` includes its idle time

  [[nodiscard]] double time() const { return static_cast<double>(step->parts.busy()) + idle() + held_up; }

  // The GPU's idle time before the request at that position; at requests.size(), after the last request.
  [[nodiscard]] double idle(size_t at) const { return static_cast<double>(idle_[at]); }
  [[nodiscard]] double idle() const;
  // The host's waits since the previous request, which may belong to another step.
  [[nodiscard]] std::span<const Call* const> waits_before(size_t at) const;
  // The idle time caused by launching one operation at a time. It is 0 after a wait, and outside a model
  // after a gap so long that the host must have had other work.
  [[nodiscard]] double launch_delay(size_t at) const;
  // Subtracts from the longest of its idle times.
  void shorten_idle(double by);
  // Whether torch.compile ran it eagerly, as it does before it captures a graph.
  [[nodiscard]] bool is_compilers_warm_up() const;
  // From the request before the step to its last.
  [[nodiscard]] Period on_host() const;

 private:
  [[nodiscard]] Nanoseconds made_before(size_t at) const;

  const Steps* steps_;
  std::vector<Nanoseconds> idle_;
};

class Advisor {
 public:
  // Without `with_times`, no step is looked at.
  Advisor(const Steps& found, std::span<const StepKind> their_kinds, bool with_times);

  const Process& process;
  const Steps& steps;
  const std::span<const StepKind> kinds;
  const std::vector<GraphPool> pools;  // none if the recording lacks launches, which could have used any
  const Remedies remedies;
  std::vector<UntracedStep> untraced;  // in order, without outliers and those that sampling slowed
  double step_time = 0;                // their mean
  std::deque<Advice> items;

  Advice& add(std::string_view id, std::optional<Frame> place);
  [[nodiscard]] const Origin& origin_of(GraphId graph) const;
  // "13 of 100 steps"
  [[nodiscard]] std::string steps_text(double weight) const;
};

std::string time_text(double duration);
// "once per step", "4.8 times per step" or "once in 20 steps"
std::string per_step_text(double count);

// The rules, in the order in which they run.
void advise_on_rebuilds(Advisor& advisor);
void advise_on_updates(Advisor& advisor);
void advise_on_input_copies(Advisor& advisor);
void advise_on_eager_regions(Advisor& advisor);
void advise_on_padding(Advisor& advisor);
void advise_on_graph_breaks(Advisor& advisor);
void advise_on_waits(Advisor& advisor);
void advise_on_small_grids(Advisor& advisor);
void advise_on_unused_graphs(Advisor& advisor);
void advise_on_pools(Advisor& advisor);

}  // namespace ctrace
