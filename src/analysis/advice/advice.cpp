#include "analysis/advice/advice.h"

#include <algorithm>

#include "analysis/advice/advisor.h"

namespace ctrace {
namespace {

double size_of_gain(const Advice& advice) { return std::max(advice.time_share(), advice.memory_share()); }

bool is_worth_changing(const Advice& advice) {
  constexpr double kLeastTimeShare = 0.03;
  return advice.time_share() >= kLeastTimeShare || advice.memory_gain != 0 || advice.start_gain > 0;
}

// The ranks of a job run the same code, so advice with the same id and source line is given once.
void merge_processes(std::vector<Advice>& items) {
  std::vector<Advice> merged;
  std::multimap<std::pair<std::string_view, std::string>, size_t> positions;
  std::map<std::tuple<const Process*, std::string_view, std::string>, ptrdiff_t> seen;
  for (Advice& advice : items) {
    const std::pair key(advice.id, advice.place ? advice.place->text(/*whole_path=*/true) : "");
    const ptrdiff_t nth = seen[{advice.process, key.first, key.second}]++;
    if (const auto [first, end] = positions.equal_range(key); nth < std::distance(first, end)) {
      ++merged[std::next(first, nth)->second].processes;
    } else {
      positions.emplace(key, merged.size());
      merged.push_back(std::move(advice));
    }
  }
  items = std::move(merged);
}

}  // namespace

AdviceList advise(const Trace& trace, const std::string& step) {
  AdviceList list;
  for (const Process& process : trace.processes) {
    const Steps steps(process, step);
    const std::vector<StepKind> kinds = kinds_of(steps);
    const GraphCoverage coverage(steps, kinds);
    list.coverage += coverage;
    // A replay without a time would be taken for an idle GPU.
    constexpr size_t kStepsPerLostLaunch = 20;
    const bool lacks_times = coverage.untimed_launches * kStepsPerLostLaunch > coverage.steps;
    const bool has_too_few_steps = coverage.steps < kFewestStepsToJudge;
    list.lacks_times |= lacks_times && !has_too_few_steps;
    list.has_too_few_steps |= has_too_few_steps && coverage.steps != 0;
    list.is_light |= process.is_light();
    Advisor advisor(steps, kinds, /*with_times=*/!lacks_times && !has_too_few_steps && !process.is_light());
    double held_up = 0;
    for (const UntracedStep& one : advisor.untraced) held_up += one.weight * one.held_up;
    if (advisor.step_time > 0) list.held_up_share = std::max(list.held_up_share, held_up / advisor.step_time);
    for (const auto rule : {advise_on_rebuilds, advise_on_updates, advise_on_input_copies,
                            advise_on_eager_regions, advise_on_padding, advise_on_graph_breaks,
                            advise_on_waits, advise_on_small_grids, advise_on_unused_graphs, advise_on_pools})
      rule(advisor);
    double traced = 0;
    for (const UntracedStep& one : advisor.untraced)
      traced += one.weight * static_cast<double>(one.step->time());
    if (traced > 0) list.discounted_share = std::max(list.discounted_share, 1 - (advisor.step_time / traced));
    double unexplained = 0;
    for (const UntracedStep& one : advisor.untraced) unexplained += one.weight * one.idle();
    for (const Advice& advice : advisor.items) unexplained -= advice.time_gain;
    if (advisor.step_time > 0)
      list.unexplained_share = std::max(list.unexplained_share, unexplained / advisor.step_time);
    const uint64_t memory = memory_at_last_launch(process);
    for (Advice& advice : advisor.items) {
      advice.step_time = advisor.step_time;
      advice.memory = memory;
      if (is_worth_changing(advice)) list.items.push_back(std::move(advice));
    }
  }
  std::ranges::stable_sort(list.items, std::greater(), size_of_gain);
  merge_processes(list.items);
  return list;
}

}  // namespace ctrace
