#include "analysis/findings/diagnosis.h"

#include <fmt/ranges.h>

#include "analysis/findings/inquiry.h"
#include "analysis/findings/running_nodes.h"
#include "analysis/findings/unchecked.h"

namespace ctrace {
namespace {

// What a recording must have for a check to give a reliable result.
enum class Needs : uint8_t { kFailures, kAllGraphBuilding, kNoDamage, kAllLaunches };
// Which parts a check reads, when a process is loaded in parts.
enum class Reads : uint8_t { kOutline, kNodes };

struct Check {
  std::string_view id;
  void (*find)(Inquiry& inquiry);
  Needs needs = Needs::kAllGraphBuilding;
  Reads reads = Reads::kOutline;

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
    {"update-ignored", find_ignored_updates, Needs::kNoDamage, Reads::kNodes},
    {"launch-failed", find_failed_launches},
    {"stale-pointer", find_stale_pointers, Needs::kNoDamage, Reads::kNodes},
    {"code-unloaded", find_unloaded_code, Needs::kNoDamage, Reads::kNodes},
    {"frozen-argument", find_frozen_arguments, Needs::kNoDamage, Reads::kNodes},
    {"host-memory-captured", find_captured_host_memory, Needs::kNoDamage, Reads::kNodes},
    {"memory-node-race", find_memory_node_races, Needs::kNoDamage},
    {"graph-memory-leak", find_graph_memory_leaks, Needs::kAllLaunches},
    {"graph-cache-growth", find_growing_caches, Needs::kAllLaunches},
    {"recapture-churn", find_recapture_churn, Needs::kNoDamage},
    {"gpu-fault", find_gpu_fault, Needs::kFailures},
    {"unfinished-call", find_unfinished_calls, Needs::kFailures},
    {"no-graph-launched", find_lack_of_launches, Needs::kAllLaunches},
});

void add_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) add_once(lines, line);
}

void count_checked(const Process& process, Diagnosis& diagnosis) {
  diagnosis.graphs += process.graph_count();
  diagnosis.launches += process.device.launches.size();
}

std::vector<Diagnosis::OtherFailure> other_failures_of(const Inquiry& inquiry) {
  std::vector<Diagnosis::OtherFailure> others;
  std::unordered_map<std::string, size_t> positions;
  for (const Failure& failure : inquiry.process.host.failures) {
    if (inquiry.is_explained(failure)) continue;
    const Origin& origin = inquiry.process.origin(failure.moment.origin);
    const std::string text = fmt::format("{}{}: {}{}", origin.frame ? origin.frame->text() + ": " : "",
                                         failure.call, result_name(failure.api, failure.result),
                                         failure.reason.empty() ? "" : " (" + failure.reason + ")");
    const auto [entry, added] = positions.try_emplace(text, others.size());
    if (added) others.push_back({.text = text});
    ++others[entry->second].count;
  }
  return others;
}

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
    throw std::runtime_error(fmt::format("there is no finding called \"{}\"; the findings are {}", id_,
                                         fmt::join(finding_ids(), ", ")));
  if (text.ends_with('@'))
    throw std::runtime_error(text + " needs a source location after the @, for example " + text +
                             "model.py:41");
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

// The parts of one group have many of the same nodes, so their counts do not add up.
void ProcessDiagnosis::keep(Finding finding, uint32_t group) {
  auto known =
      std::ranges::find(in_parts_, finding.cause,
                        [](const FindingInParts& one) -> const std::string& { return one.finding.cause; });
  if (known == in_parts_.end()) {
    known = in_parts_.insert(known, {.finding = finding});
  } else {
    std::ranges::copy(finding.executables, std::back_inserter(known->finding.executables));
  }
  known->counts[group] = std::max(known->counts[group], finding.count);
}

void ProcessDiagnosis::add_kept_findings(std::string_view id, Inquiry& inquiry) {
  for (auto& [finding, counts] : in_parts_) {
    if (finding.id != id) continue;
    finding.places.front().process = &inquiry.process;
    finding.count = 0;
    for (const auto& [group, count] : counts) finding.count += count;
    inquiry.findings.push_back(finding);
  }
}

void ProcessDiagnosis::add(const Process& part) {
  if (!part.part.has_outline && !part.part.has_nodes) return;
  Inquiry inquiry(part);
  for (const Check& check : kChecks) {
    inquiry.begin(check.id);
    if (!check.can_judge(part)) continue;
    if (check.reads == Reads::kNodes ? part.part.has_nodes : part.part.has_outline) check.find(inquiry);
    if (part.part.is_outline()) add_kept_findings(check.id, inquiry);
  }
  if (part.part.has_nodes) count_checked(part, result);
  if (!part.part.has_outline) {
    for (Finding& finding : inquiry.findings) keep(std::move(finding), part.part.group);
    note_unchecked_nodes(part, unchecked_in_parts_);
    return;
  }
  std::ranges::move(inquiry.findings, std::back_inserter(result.findings));
  result.other_failures = other_failures_of(inquiry);
  result.failed_calls = part.host.failures.size();
  note_obstacles(part, result.obstacles);
  note_unchecked(part, result.unchecked);
  add_new(result.unchecked, unchecked_in_parts_);
  absence = absence_from_collectives(part);
}

bool TraceDiagnosis::add(ProcessDiagnosis one) {
  const size_t known = all_.findings.size();
  for (Finding& finding : one.result.findings) {
    const auto [entry, added] = by_cause_.try_emplace(finding.cause, all_.findings.size());
    if (added) {
      all_.findings.push_back(std::move(finding));
    } else {
      all_.findings[entry->second].count += finding.count;
      all_.findings[entry->second].places.push_back(finding.places.front());
    }
  }
  for (const auto& [text, count] : one.result.other_failures) {
    const auto [entry, added] = by_failure_.try_emplace(text, all_.other_failures.size());
    if (added) all_.other_failures.push_back({.text = text});
    all_.other_failures[entry->second].count += count;
  }
  add_new(all_.obstacles, one.result.obstacles);
  add_new(all_.unchecked, one.result.unchecked);
  all_.graphs += one.result.graphs;
  all_.launches += one.result.launches;
  all_.failed_calls += one.result.failed_calls;
  if (!one.absence.empty()) absences_.push_back(std::move(one.absence));
  return all_.findings.size() != known;
}

Diagnosis TraceDiagnosis::conclude(std::span<const Silencer> silencers) && {
  for (Finding& finding : all_.findings) note_absent_ranks(finding, absences_);
  all_.ignored = std::erase_if(all_.findings, [&](const Finding& finding) {
    return std::ranges::any_of(silencers,
                               [&](const Silencer& silencer) { return silencer.silences(finding); });
  });
  std::ranges::stable_sort(all_.findings, std::greater(), &Finding::severity);
  return std::move(all_);
}

Diagnosis diagnose(const Trace& trace, std::span<const Silencer> silencers) {
  TraceDiagnosis all;
  for (const Process& process : trace.processes) {
    ProcessDiagnosis one;
    one.add(process);
    all.add(std::move(one));
  }
  return std::move(all).conclude(silencers);
}

}  // namespace ctrace
