#include "report/advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "analysis/units.h"
#include "report/places.h"
#include "report/step_notes.h"
#include "report/text.h"

namespace ctrace {

std::string gain_text(const Advice& advice) {
  std::vector<std::string> parts;
  if (advice.time_gain > 0)
    parts.push_back(fmt::format("{} per step ({:.0f}% of the mean step, which takes {})",
                                duration_text(std::llround(advice.time_gain)), 100 * advice.time_share(),
                                duration_text(std::llround(advice.step_time))));
  if (advice.memory_gain != 0) parts.push_back(size_text(advice.memory_gain) + " of GPU memory");
  if (!parts.empty()) parts.front().insert(0, advice.is_upper_bound ? "up to " : "about ");
  if (advice.start_gain > 0)
    parts.push_back("up to " + duration_text(std::llround(advice.start_gain)) + " at start-up");
  return fmt::to_string(fmt::join(parts, ", and "));
}

namespace {

std::string item_text(const Advice& advice, bool coloured) {
  std::string text = painted(fmt::format("advice[{}]", advice.id), Paint::kAdvice, coloured) +
                     painted(": " + advice.message, Paint::kBold, coloured) + "\n";
  if (advice.place) text += place_text(*advice.process, *advice.place, "", coloured);
  for (const std::string& line : advice.evidence) text += "  " + printable(line) + "\n";
  if (advice.processes > 1)
    text +=
        fmt::format("  this applies to {}; the figures are from {}\n",
                    count_text(advice.processes, "process", "processes"), printable(advice.process->name()));
  return text + fmt::format("  {} {}\n  {} {}\n\n", painted("change:", Paint::kHelp, coloured),
                            printable(advice.change), painted("gain:", Paint::kHelp, coloured),
                            gain_text(advice));
}

Json item_json(const Advice& advice) {
  const bool has_line = advice.place && !advice.place->file.empty();
  const bool has_time = advice.time_gain > 0;
  return {{"id", advice.id},
          {"message", advice.message},
          {"file", has_line ? Json(advice.place->file) : Json()},
          {"line", has_line ? Json(advice.place->line) : Json()},
          {"function", advice.place ? Json(advice.place->function) : Json()},
          {"evidence", advice.evidence},
          {"change", advice.change},
          {"gain",
           {{"step ns", has_time ? Json(std::llround(advice.time_gain)) : Json()},
            {"step share", has_time ? Json(advice.time_share()) : Json()},
            {"is upper bound", advice.is_upper_bound},
            {"start-up ns", advice.start_gain > 0 ? Json(std::llround(advice.start_gain)) : Json()},
            {"memory bytes", advice.memory_gain != 0 ? Json(advice.memory_gain) : Json()}}},
          {"mean step ns", has_time ? Json(std::llround(advice.step_time)) : Json()},
          {"process", process_json(*advice.process)},
          {"processes", advice.processes}};
}

std::vector<std::string> not_judged(const AdviceList& list) {
  constexpr double kLeastWorthSaying = 0.1;
  constexpr double kMostlyIdle = 1.0 / 3;
  std::vector<std::string> lines;
  if (list.coverage.steps == 0) lines.push_back("Step time was not analysed, because " + no_steps_note());
  if (list.has_too_few_steps)
    lines.push_back(fmt::format(
        "A process ran fewer than {} steps, too few to analyse its step time. Record a longer run.",
        kFewestStepsToJudge));
  if (list.is_light)
    lines.emplace_back(
        "Step time was not analysed, because the light engine does not time eager work. Record with "
        "--engine=cupti.");
  if (list.lacks_times)
    lines.emplace_back(
        "Step time was not analysed, because too many replays have no GPU time. `cupti-trace report` says "
        "why.");
  if (list.discounted_share >= kLeastWorthSaying &&
      std::ranges::none_of(list.items, [](const Advice& one) { return one.time_gain > 0; }))
    lines.push_back(
        fmt::format("The GPU idled for {:.0f}% of each step. Tracing and a busy host could explain that, so "
                    "it is unclear whether the GPU waits for launches in an untraced run.",
                    100 * list.discounted_share));
  if (list.unexplained_share >= kMostlyIdle)
    lines.push_back(fmt::format(
        "For {:.0f}% of step time, the GPU waits while the host runs other code, and no advice accounts "
        "for that. `cupti-trace report -r steps` shows where the longest gaps are.",
        100 * list.unexplained_share));
  if (list.held_up_share >= kLeastWorthSaying)
    lines.push_back(
        fmt::format("For {:.0f}% of step time, launched work was waiting for the GPU to start it. Another "
                    "process may be using the GPU.",
                    100 * list.held_up_share));
  return lines;
}

}  // namespace

std::string advice_text(const AdviceList& list, bool coloured, size_t most) {
  const std::string headline = coverage_headline(list.coverage);
  std::string text = headline.empty() ? "" : headline + "\n\n";
  for (const Advice& advice : list.items | std::views::take(most)) text += item_text(advice, coloured);
  if (list.items.size() > most)
    text += fmt::format("and {} more with smaller gains; --top 0 shows all\n", list.items.size() - most);
  const std::vector<std::string> gaps = not_judged(list);
  if (list.items.empty()) {
    text += gaps.empty() ? "nothing worth changing\n" : "no advice\n";
    if (list.coverage.steps != 0)
      text +=
          "advice is about how work is launched; `cupti-trace report -r origins` shows which lines are slow, "
          "and `--by module` which layers\n";
  } else {
    text += "each gain is predicted for that change alone, in an untraced run; gains do not add up\n";
  }
  for (const std::string& gap : gaps) text += "caveat: " + gap + "\n";
  return text;
}

Json advice_json(const AdviceList& list) {
  Json items = Json::array();
  for (const Advice& advice : list.items) items.push_back(item_json(advice));
  const bool found = list.coverage.steps != 0;
  return {{"advice", std::move(items)},
          {"steps", cell_if(found, list.coverage.steps).json()},
          {"graph steps", cell_if(found, list.coverage.graph_steps).json()},
          {"graph time share", share_cell(list.coverage).json()},
          {"not judged", not_judged(list)}};
}

}  // namespace ctrace
