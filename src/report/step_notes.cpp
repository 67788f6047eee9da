#include "report/step_notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/units.h"

namespace ctrace {

std::string no_steps_note() {
  return "no steps were found: the program repeats neither its synchronisations nor its GPU work. Put an "
         "NVTX range around each step, and name it with --step";
}

void RangeSearch::look_in(const Process& process) {
  constexpr size_t kMostNames = 10;
  for (const record::Annotation& one : process.host.annotations) {
    if (is_found_) return;
    is_found_ = is_range_called(one, pattern_);
    if (!one.mark && names_.size() < kMostNames) names_.insert(one.text);
  }
}

void RangeSearch::require_found() const {
  if (is_found_) return;
  throw std::runtime_error(fmt::format("no NVTX range matches \"{}\"; {}{}", pattern_,
                                       names_.empty() ? "the recording has no NVTX ranges, so omit --step"
                                                      : "the recording's ranges include: ",
                                       fmt::join(names_, ", ")));
}

void require_range(const Trace& trace, const std::string& pattern) {
  RangeSearch search(pattern);
  for (const Process& process : trace.processes) search.look_in(process);
  search.require_found();
}

std::string coverage_headline(const GraphCoverage& coverage) {
  if (coverage.steps == 0) return "";
  std::string text = fmt::format("graphs run in {} of {}", count_text(coverage.graph_steps),
                                 count_text(coverage.steps, "step"));
  if (coverage.graph_steps != 0 && coverage.has_share())
    text += fmt::format(" and account for {:.1f}% of the GPU time", 100 * coverage.share());
  if (coverage.graph_steps != 0 && coverage.eager_step_time > 0)
    text += fmt::format("; steps without a graph take {:.1f}% of the wall time",
                        100 * coverage.eager_step_time / coverage.step_time);
  return text;
}

}  // namespace ctrace
