// The state of checking one process: the findings so far, and the data that several checks share.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <unordered_set>

#include "analysis/findings/builds.h"
#include "analysis/findings/capture_history.h"
#include "analysis/findings/fault.h"
#include "analysis/findings/finding.h"
#include "analysis/findings/launched_nodes.h"
#include "analysis/frameworks.h"
#include "analysis/naming.h"
#include "analysis/units.h"

namespace ctrace {

class Inquiry {
 public:
  explicit Inquiry(const Process& subject);

  // Sets the finding id for the report() calls that follow.
  void begin(std::string_view id) { id_ = id; }

  // Returns a new finding for the caller to fill in. Returns null if there is already one with the same call,
  // source line and `variant`, whose count is then increased.
  Finding* report(Severity severity, Moment culprit, std::string_view variant = {});
  // Also marks the failure as explained, and adds the result and the driver's message as the first evidence.
  Finding* report(Severity severity, const Failure& culprit, std::string_view variant = {});
  // The finding that the last report() created or counted.
  Finding& last_reported() { return *last_; }
  // Notes that the last reported finding involves a node of this executable.
  void blame(const Executable& executable);

  // Marks the failure as explained. Returns false if another finding has explained the failure already.
  bool explain(const Failure& failure) { return explained_.insert(&failure).second; }
  [[nodiscard]] bool is_explained(const Failure& failure) const { return explained_.contains(&failure); }

  // The failure of the call at `moment`. Null if the call succeeded or its failure is already explained.
  [[nodiscard]] const Failure* unexplained_failure(const Moment& moment) const;

  // A line of evidence if a crash or GPU fault followed a launch of this node, from `first` on. Otherwise "".
  [[nodiscard]] std::string outcome(const LaunchedNode& use, const Launch& first) const;

  const Process& process;
  const std::vector<CaptureHistory> troubled_captures;
  const std::vector<Series> series;
  const std::optional<Fault> fault;
  std::deque<Finding> findings;

 private:
  Finding* add(Severity severity, Moment culprit, const std::string& call, std::string_view variant);

  std::string_view id_;
  Finding* last_ = nullptr;
  std::unordered_map<std::string, Finding*> by_cause_;
  std::unordered_map<Correlation, const Failure*> failures_;
  std::unordered_set<const Failure*> explained_;
};

// One file each. docs/findings.md describes them.
void find_broken_captures(Inquiry& inquiry);
void find_calls_not_captured(Inquiry& inquiry);
void find_abandoned_captures(Inquiry& inquiry);
void find_unjoined_captures(Inquiry& inquiry);
void find_work_outside_captures(Inquiry& inquiry);
void find_failed_instantiations(Inquiry& inquiry);
void find_failed_updates(Inquiry& inquiry);
void find_ignored_updates(Inquiry& inquiry);
void find_recapture_churn(Inquiry& inquiry);
void find_failed_launches(Inquiry& inquiry);
void find_failed_graph_calls(Inquiry& inquiry);
void find_stale_pointers(Inquiry& inquiry);
void find_unloaded_code(Inquiry& inquiry);
void find_frozen_arguments(Inquiry& inquiry);
void find_lack_of_launches(Inquiry& inquiry);
void find_captured_host_memory(Inquiry& inquiry);
void find_memory_node_races(Inquiry& inquiry);
void find_graph_memory_leaks(Inquiry& inquiry);
void find_growing_caches(Inquiry& inquiry);
void find_gpu_fault(Inquiry& inquiry);
void find_unfinished_calls(Inquiry& inquiry);

// The part of stale-pointer that is about caching allocators. Returns the addresses that it has explained.
std::unordered_set<Address> find_released_blocks(Inquiry& inquiry);
// For a failed call that was given an event: a line that says where the event was last recorded, or "".
std::string event_history(const Process& process, const Failure& failure);
// Whether unfinished-call reports this call, which never returned, as a hang or a crash.
bool is_hang_or_crash(const Process& process, const Call& open);

}  // namespace ctrace
