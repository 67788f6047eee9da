// `steps`: the slowest step of a program beside its median one.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/frameworks.h"
#include "analysis/steps/step_kinds.h"
#include "analysis/units.h"
#include "recording/histogram.h"
#include "report/columns.h"
#include "report/light_notes.h"
#include "report/reports.h"
#include "report/step_notes.h"

namespace ctrace {
namespace {

// Appends the columns that with_parts() fills.
std::vector<Column> with_part_columns(std::vector<Column> columns, const Trace& trace) {
  columns.insert(
      columns.end(),
      {plain_column("time", Unit::kTime,
                    "The step's duration, which is the sum of its replay, eager, collective and idle time."),
       explained_column("replay", Unit::kTime, "Time in which the GPU was replaying a graph."),
       explained_column(
           "eager", Unit::kTime,
           "Time in which the GPU ran only eager work: kernels, copies and memsets launched outside graphs.")
           .absent_as(absent_if_eager(trace)),
       plain_column("collectives", Unit::kTime, "Time in which the GPU ran NCCL kernels."),
       plain_column("idle", Unit::kTime, "Time in which the GPU ran nothing.")
           .absent_as(absent_if_eager(trace)),
       plain_column("launches", Unit::kCount, "Number of graph launches in the step."),
       plain_column("eager operations", Unit::kCount,
                    "Number of kernels, copies and memsets that the step launched outside graphs.")});
  return columns;
}

std::vector<Table> empty_tables(const Trace& trace) {
  const Column which = plain_column("which", Unit::kText,
                                    "Which step this is: the median, the 99th percentile or the slowest.")
                           .titled("which step");
  const Column step =
      plain_column("step", Unit::kCount,
                   "The step's number in its loop, counted from 0 and including the loop's warm-up.");
  Table comparison{.name = "comparison",
                   .columns = with_part_columns({process_column(), which, step}, trace)};
  Table gaps{
      .name = "gaps",
      .columns = {
          process_column(), which,
          explained_column("at", Unit::kTime, "When the GPU became idle, counted from the start of the step.")
              .titled("gap starts at"),
          plain_column("idle", Unit::kTime, "How long the GPU stayed idle."),
          explained_column(
              "host", Unit::kText,
              "The CUDA call that the CPU was in during the gap, or the two calls that it was between.")
              .titled("host activity")
              .shortened_to(216)}};
  Table warm_up{
      .name = "warm-up",
      .columns = {process_column(), warm_up_steps_column(),
                  plain_column("start", Unit::kTime,
                               "When the warm-up began, counted from the start of the timeline."),
                  plain_column("time", Unit::kTime, "Duration of all the warm-up steps together.")}};
  Table each{.name = "steps",
             .columns = with_part_columns(
                 {process_column(), step,
                  plain_column("start", Unit::kTime,
                               "When the step began, counted from the start of the timeline.")},
                 trace),
             .ranked_by = "time"};
  each.columns.insert(
      each.columns.end(),
      {explained_column(
           "sampled", Unit::kText,
           "The tracer slowed this step, because it took per-node times of this replay or the previous one.")
           .absent_as(""),
       step_kind_column("The graphs that the step launches, or \"eager\" if it launches none.")});
  return {std::move(comparison), std::move(gaps), std::move(warm_up), std::move(each)};
}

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
  Report report{.tables = empty_tables(input.trace)};
  Table& each = report.tables.back();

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
        fmt::format("the median, p99 and slowest step were chosen without the {} that sampling slowed",
                    count_text(left_out, "step")));
  const auto holds_collective = [](const Subject& subject) {
    return std::ranges::any_of(subject.executable->layout.slots, [&](const Layout::Slot& slot) {
      return is_collective(*subject.process, *slot.node);
    });
  };
  if (std::ranges::any_of(input.subjects, holds_collective))
    report.notes.emplace_back(
        "a collective inside a graph counts as replay time, unless that replay has per-node times");
  return report;
}

}  // namespace ctrace
