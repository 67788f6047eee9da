// Messages about steps, shared by the reports, the summary and `advise`.
#pragma once

#include <set>
#include <string>

#include "analysis/steps/coverage.h"
#include "model/trace.h"
#include "report/table.h"

namespace ctrace {

// Explains why no steps were found, and what to do about it.
std::string no_steps_note();

// Checks that some NVTX range matches the pattern of --step. An empty pattern always passes.
class RangeSearch {
 public:
  explicit RangeSearch(std::string pattern) : pattern_(std::move(pattern)), is_found_(pattern_.empty()) {}

  void look_in(const Process& process);
  // Throws if no range has matched, listing some of the ranges that exist.
  void require_found() const;

 private:
  std::string pattern_;
  bool is_found_;
  std::set<std::string> names_;
};
void require_range(const Trace& trace, const std::string& pattern);

// "graphs run in 340 of 400 steps and account for 62.0% of the GPU time; ..." Empty without steps.
std::string coverage_headline(const GraphCoverage& coverage);

inline Cell share_cell(const GraphCoverage& coverage) {
  return coverage.has_share() ? coverage.share() : Cell();
}

}  // namespace ctrace
