// What to change in a program so that it gains more from graphs. docs/advice.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/steps/coverage.h"
#include "model/trace.h"

namespace ctrace {

// The texts and figures are those of the process that gains the most.
struct Advice {
  std::string_view id;
  const Process* process = nullptr;
  std::optional<Frame> place;
  std::string message;
  std::vector<std::string> evidence;
  std::string change;

  // Predicted for an untraced run.
  double time_gain = 0;         // in the mean step
  bool is_upper_bound = false;  // of `time_gain`
  double step_time = 0;         // the mean before the change
  double start_gain = 0;        // once, at start-up
  uint64_t memory_gain = 0;
  uint64_t memory = 0;  // all that the process had allocated on GPUs at its last launch
  size_t processes = 1;

  [[nodiscard]] double time_share() const { return step_time > 0 ? time_gain / step_time : 0; }
  [[nodiscard]] double memory_share() const {
    return memory > 0 ? static_cast<double>(memory_gain) / static_cast<double>(memory) : 0;
  }
  // Adds a line of evidence, unless it is empty.
  void note(std::string line) {
    if (!line.empty()) evidence.push_back(std::move(line));
  }
};

inline constexpr size_t kFewestStepsToJudge = 10;

struct AdviceList {
  std::vector<Advice> items;  // the largest gain first
  GraphCoverage coverage;
  // Why step time was not judged in some process that has steps.
  bool lacks_times = false;
  bool is_light = false;
  bool has_too_few_steps = false;
  // The share of the traced step time that was attributed to tracing and to a slowed host, in the process
  // where it is largest.
  double discounted_share = 0;
  double unexplained_share = 0;  // of step time: the GPU is idle, and no advice would change that
  double held_up_share = 0;  // of step time, in the process where it is largest; see UntracedStep::held_up
};

// `step` is the pattern of --step, or empty.
AdviceList advise(const Trace& trace, const std::string& step);

}  // namespace ctrace
