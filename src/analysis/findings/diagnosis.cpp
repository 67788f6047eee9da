#include "analysis/findings/diagnosis.h"

#include <fmt/ranges.h>

#include "analysis/findings/inquiry.h"
#include "analysis/findings/running_nodes.h"
#include "analysis/findings/unchecked.h"

namespace ctrace {
namespace {

// What a check would misjudge a recording without.
enum class Needs : uint8_t { kFailures, kAllGraphBuilding, kNoDamage, kAllLaunches };

struct Check {
  std::string_view id;
  void (*find)(Inquiry& inquiry);
  Needs needs = Needs::kAllGraphBuilding;

  [[nodiscard]] bool can_judge(const Process& process) const {
    if (needs == Needs::kFailures) return true;
    if (process.identity.vulkan ||
        (needs >= Needs::kNoDamage && (process.status.counters.contains(Counter::kDamagedChunks) ||
                                       process.status.counters.contains(Counter::kUnknownCalls))))
      return false;
    return !process.status.counters.contains(Counter::kGraphBuildingDropped) &&
           (needs != Needs::kAllLaunches || process.has_all_launches());
  }
};

// A failure belongs to the first check that explains it, and later checks may refer to earlier findings.
constexpr auto kChecks = std::to_array<Check>({
    {"capture-broken", find_broken_captures},
    {"capture-unjoined", find_unjoined_captures},
    {"graph-call-failed", find_failed_graph_calls},
    {"call-not-captured", find_calls_not_captured},
    {"capture-abandoned", find_abandoned_captures, Needs::kNoDamage},
    {"work-outside-capture", find_work_outside_captures, Needs::kNoDamage},
    {"instantiate-failed", find_failed_instantiations},
    {"update-failed", find_failed_updates},
    {"update-ignored", find_ignored_updates, Needs::kNoDamage},
    {"launch-failed", find_failed_launches},
    {"stale-pointer", find_stale_pointers, Needs::kNoDamage},
    {"code-unloaded", find_unloaded_code, Needs::kNoDamage},
    {"frozen-argument", find_frozen_arguments, Needs::kNoDamage},
    {"host-memory-captured", find_captured_host_memory, Needs::kNoDamage},
    {"memory-node-race", find_memory_node_races, Needs::kNoDamage},
    {"graph-memory-leak", find_graph_memory_leaks, Needs::kAllLaunches},
    {"graph-cache-growth", find_growing_caches, Needs::kAllLaunches},
    {"recapture-churn", find_recapture_churn, Needs::kNoDamage},
    {"gpu-fault", find_gpu_fault, Needs::kFailures},
    {"unfinished-call", find_unfinished_calls, Needs::kFailures},
    {"no-graph-launched", find_lack_of_launches, Needs::kAllLaunches},
});

}  // namespace

size_t Diagnosis::count(Severity severity) const {
  return static_cast<size_t>(std::ranges::count(findings, severity, &Finding::severity));
}

std::vector<std::string_view> finding_ids() {
  std::vector<std::string_view> ids(kChecks.size());
  std::ranges::transform(kChecks, ids.begin(), &Check::id);
  return ids;
}

Silencer::Silencer(const std::string& text)
    : id_(text.substr(0, text.find('@'))), origin_(text.substr(std::min(text.size(), id_.size() + 1))) {
  if (std::ranges::find(kChecks, id_, &Check::id) == kChecks.end())
    throw std::runtime_error(
        fmt::format("there is no finding called \"{}\"; there are {}", id_, fmt::join(finding_ids(), ", ")));
  if (text.ends_with('@'))
    throw std::runtime_error(text + " lacks its origin; write for example " + text + "model.py:41");
  // So that line 41 is not line 410.
  if (const size_t colon = origin_.rfind(':');
      colon != std::string::npos && origin_.find_first_not_of("0123456789", colon + 1) == std::string::npos &&
      !origin_.ends_with(':'))
    origin_ += ' ';
}

bool Silencer::silences(const Finding& finding) const {
  const auto matches = [&](const std::optional<Frame>& frame) {
    return frame && contains_pattern(frame->text(/*whole_path=*/true) + " ", origin_);
  };
  return finding.id == id_ &&
         (origin_.empty() || matches(finding.origin().frame) || matches(finding.origin().caller));
}

Diagnosis diagnose(const Trace& trace, std::span<const Silencer> silencers) {
  Diagnosis diagnosis;
  std::unordered_map<std::string, size_t> by_cause;
  for (const Process& process : trace.processes) {
    Inquiry inquiry(process);
    for (const Check& check : kChecks) {
      inquiry.begin(check.id);
      if (check.can_judge(process)) check.find(inquiry);
    }
    for (Finding& finding : inquiry.findings) {
      const auto [entry, added] = by_cause.try_emplace(finding.cause, diagnosis.findings.size());
      if (added) {
        diagnosis.findings.push_back(std::move(finding));
      } else {
        diagnosis.findings[entry->second].count += finding.count;
        diagnosis.findings[entry->second].places.push_back(finding.places.front());
      }
    }
    for (const Failure& failure : process.host.failures) {
      if (!inquiry.is_explained(failure))
        diagnosis.other_failures.push_back({.process = &process, .failure = &failure});
    }
    note_obstacles(process, diagnosis.obstacles);
    note_unchecked(process, diagnosis.unchecked);
    diagnosis.graphs += static_cast<uint64_t>(std::ranges::count_if(
        process.built.graphs, [](const auto& entry) { return entry.second.parent == NodeId{}; }));
    diagnosis.graphs += process.built.rebuilds.size();
    diagnosis.launches += process.device.launches.size();
  }
  for (Finding& finding : diagnosis.findings) note_absent_ranks(finding, trace);
  diagnosis.ignored = std::erase_if(diagnosis.findings, [&](const Finding& finding) {
    return std::ranges::any_of(silencers,
                               [&](const Silencer& silencer) { return silencer.silences(finding); });
  });
  std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::severity);
  return diagnosis;
}

}  // namespace ctrace
