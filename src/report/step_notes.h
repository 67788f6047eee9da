// What the reports, the summary and `advise` all say about steps.
#pragma once

#include <set>
#include <string>

#include "analysis/steps/coverage.h"
#include "model/trace.h"
#include "report/table.h"

namespace ctrace {

// Why none were found, and what to do.
std::string no_steps_note();

// For the pattern of --step, which may be empty.
class RangeSearch {
 public:
  explicit RangeSearch(std::string pattern) : pattern_(std::move(pattern)), is_found_(pattern_.empty()) {}

  void look_in(const Process& process);
  // Throws, listing some NVTX ranges that there are, if none has matched.
  void require_found() const;

 private:
  std::string pattern_;
  bool is_found_;
  std::set<std::string> names_;
};
void require_range(const Trace& trace, const std::string& pattern);

// "graphs run in 340 of 400 steps and hold 62.0% of their GPU time; ..." Empty without steps.
std::string coverage_headline(const GraphCoverage& coverage);

inline Cell share_cell(const GraphCoverage& coverage) {
  return coverage.has_share() ? coverage.share() : Cell();
}

}  // namespace ctrace
