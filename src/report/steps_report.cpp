// `steps`: the slowest step of a program beside its median one.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/frameworks.h"
#include "analysis/steps.h"
#include "analysis/units.h"
#include "recording/histogram.h"
#include "report/reports.h"

namespace ctrace {
namespace {

void add_gaps(Table& table, const Cell& process, const Steps& steps, const Step& step, const char* which) {
  constexpr size_t kMostGaps = 5;
  std::vector<Period> gaps = steps.gaps_in(step);
  const auto idle = [&](const Period& gap) { return gap.length() - steps.own_time_in(gap); };
  std::ranges::stable_sort(gaps, std::greater(), idle);
  for (const Period& gap : gaps | std::views::take(kMostGaps))
    table.rows.push_back({process, which, gap.start - step.span.start, idle(gap), steps.host_during(gap)});
}

// Returns how many steps it left out.
size_t add_comparison(Report& report, const Cell& process, const Steps& steps) {
  std::vector<const Step*> order;
  const bool all_sampled =
      std::ranges::all_of(steps.all(), [](const Step& step) { return step.sampled || step.launches == 0; });
  for (const Step& step : steps.all()) {
    if (all_sampled || !step.sampled) order.push_back(&step);
  }
  std::ranges::stable_sort(order, {}, [](const Step* step) { return step->time(); });
  const Step& median = *order[(order.size() - 1) / 2];
  for (const auto& [which, step] : {std::pair("median", &median),
                                    {"p99", order[nearest_rank(order.size(), 99) - 1]},
                                    {"slowest", order.back()}}) {
    report.tables[0].rows.push_back({process, which, step - steps.all().data(), step->time(), step->replay,
                                     step->eager, step->collectives, step->idle, step->launches,
                                     step->eager_operations});
  }
  add_gaps(report.tables[1], process, steps, *order.back(), "slowest");
  add_gaps(report.tables[1], process, steps, median, "median");
  return steps.all().size() - order.size();
}

[[noreturn]] void refuse_range(const ReportInput& input) {
  constexpr size_t kMostNames = 10;
  std::set<std::string> names;
  for (const Process& process : input.trace.processes) {
    for (const record::Annotation& range : process.host.annotations) {
      if (!range.mark && names.size() < kMostNames) names.insert(range.text);
    }
  }
  throw std::runtime_error(
      fmt::format("no NVTX range is called {}; {}{}", input.choice.step,
                  names.empty() ? "there are none, so leave --step out" : "there are for example ",
                  fmt::join(names, ", ")));
}

}  // namespace

Report steps_report(const ReportInput& input) {
  const std::vector<Column> parts = {{"time", Unit::kTime},
                                     {"replay", Unit::kTime},
                                     {"eager", Unit::kTime},
                                     {"collectives", Unit::kTime},
                                     {"idle", Unit::kTime},
                                     {"launches", Unit::kCount},
                                     {"eager operations", Unit::kCount}};
  Report report{
      .tables = {{.name = "comparison", .columns = {{"process"}, {"which"}, {"step", Unit::kCount}}},
                 {.name = "gaps",
                  .columns = {{"process"},
                              {"which"},
                              {"at", Unit::kTime},
                              {"idle", Unit::kTime},
                              {.name = "host", .longest = 216}}},
                 {.name = "steps",
                  .columns = {{"process"}, {"step", Unit::kCount}, {"start", Unit::kTime}},
                  .ranked_by = "time"}}};
  Table& each = report.tables[2];
  for (Table* table : {report.tables.data(), &each})
    table->columns.insert(table->columns.end(), parts.begin(), parts.end());
  each.columns.push_back({"sampled", Unit::kText, ""});

  size_t left_out = 0;
  const int64_t base = input.trace.base_time();
  for (const Process& process : input.trace.processes) {
    const Steps steps(process, input.choice.step);
    if (steps.all().empty()) continue;
    left_out += add_comparison(report, input.process_cell(process), steps);
    for (size_t number = 0; const Step& step : steps.all()) {
      each.rows.push_back({input.process_cell(process), number++,
                           process.identity.epoch - base + step.span.start, step.time(), step.replay,
                           step.eager, step.collectives, step.idle, step.launches, step.eager_operations,
                           cell_if(step.sampled, "yes")});
    }
  }
  if (each.rows.empty() && !input.choice.step.empty()) refuse_range(input);
  if (each.rows.empty())
    report.notes.emplace_back(
        "no steps: the program does not wait between its launches. Put an NVTX range around a step, and name "
        "it with --step");
  if (left_out != 0)
    report.notes.push_back(
        fmt::format("the comparison leaves out {} that sampling slowed", count_text(left_out, "step")));
  const auto holds_collective = [](const Subject& subject) {
    return std::ranges::any_of(subject.executable->layout.slots, [&](const Layout::Slot& slot) {
      return is_collective(*subject.process, *slot.node);
    });
  };
  if (std::ranges::any_of(input.subjects, holds_collective))
    report.notes.emplace_back(
        "a collective inside a graph counts as replay time, unless that replay was timed by node");
  return report;
}

}  // namespace ctrace
