// `steps`: the slowest step of a program beside its median one.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/frameworks.h"
#include "analysis/steps/step_kinds.h"
#include "analysis/units.h"
#include "recording/histogram.h"
#include "report/light_notes.h"
#include "report/reports.h"
#include "report/step_notes.h"

namespace ctrace {
namespace {

void add_gaps(Table& table, const Cell& process, const GpuActivity& activity, const Step& step,
              const char* which) {
  constexpr size_t kMostGaps = 5;
  std::vector<Period> gaps = activity.gaps_in(step.span);
  const auto idle = [&](const Period& gap) { return gap.length() - activity.own_time_in(gap); };
  std::ranges::stable_sort(gaps, std::greater(), idle);
  for (const Period& gap : gaps | std::views::take(kMostGaps))
    table.rows.push_back({process, which, gap.start - step.span.start, idle(gap), activity.host_during(gap)});
}

std::vector<Cell> with_parts(std::vector<Cell> row, const Steps& steps, const Step& step) {
  const auto known = [&](Nanoseconds time) { return cell_if(steps.is_all_timed(step), time); };
  row.insert(row.end(),
             {step.time(), step.parts.replay, known(step.parts.eager), known(step.parts.collectives),
              known(step.parts.idle), step.launches, step.eager_operations});
  return row;
}

// Returns how many steps it left out.
size_t add_comparison(Report& report, const Cell& process, const Steps& steps) {
  std::vector<const Step*> order = undisturbed(steps.each());
  std::ranges::stable_sort(order, {}, [](const Step* step) { return step->time(); });
  const Step& median = *order[(order.size() - 1) / 2];
  for (const auto& [which, step] : {std::pair("median", &median),
                                    {"p99", order[nearest_rank(order.size(), 99) - 1]},
                                    {"slowest", order.back()}}) {
    report.tables[0].rows.push_back(with_parts({process, which, step->number}, steps, *step));
  }
  if (steps.is_all_timed(*order.back()))
    add_gaps(report.tables[1], process, steps.activity(), *order.back(), "slowest");
  if (steps.is_all_timed(median)) add_gaps(report.tables[1], process, steps.activity(), median, "median");
  return steps.all().size() - order.size();
}

}  // namespace

Report steps_report(const ReportInput& input) {
  require_range(input.trace, input.choice.step);
  const std::vector<Column> parts = {{"time", Unit::kTime},
                                     {"replay", Unit::kTime},
                                     {"eager", Unit::kTime, absent_if_eager(input.trace)},
                                     {"collectives", Unit::kTime},
                                     {"idle", Unit::kTime, absent_if_eager(input.trace)},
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
                 {.name = "warm-up",
                  .columns = {{"process"},
                              {"warm-up steps", Unit::kCount},
                              {"start", Unit::kTime},
                              {"time", Unit::kTime}}},
                 {.name = "steps",
                  .columns = {{"process"}, {"step", Unit::kCount}, {"start", Unit::kTime}},
                  .ranked_by = "time"}}};
  Table& each = report.tables.back();
  for (Table* table : {report.tables.data(), &each})
    table->columns.insert(table->columns.end(), parts.begin(), parts.end());
  each.columns.push_back({"sampled", Unit::kText, ""});
  each.columns.push_back({"kind"});

  size_t left_out = 0;
  const int64_t base = input.trace.base_time();
  for (const Process& process : input.trace.processes) {
    const Steps steps(process, input.choice.step);
    if (steps.all().empty()) continue;
    left_out += add_comparison(report, input.process_cell(process), steps);
    const std::vector<StepKind> kinds = kinds_of(steps);
    const std::vector<const StepKind*> kind_of = kind_of_each(steps, kinds);
    const Cell name = input.process_cell(process);
    const Nanoseconds offset = process.identity.epoch - base;
    for (size_t at = 0; const Step& step : steps.all()) {
      each.rows.push_back(with_parts({name, step.number, offset + step.span.start}, steps, step));
      each.rows.back().insert(each.rows.back().end(), {cell_if(step.sampled, "yes"), kind_of[at++]->name});
    }
    if (const std::vector<Step>& early = steps.warm_up(); !early.empty()) {
      double time = 0;
      for (const Step& step : early) time += static_cast<double>(step.time());
      report.tables[2].rows.push_back(
          {name, early.size(), offset + early.front().span.start, time_cell(time)});
    }
  }
  if (each.rows.empty()) report.notes.push_back(no_steps_note());
  note_untimed_work(report, input.trace);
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
