// All findings of a trace, and how far they can be trusted.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/findings/finding.h"
#include "model/trace.h"

namespace ctrace {

class Inquiry;

struct Diagnosis {
  struct OtherFailure {
    std::string text;
    uint64_t count = 0;
  };

  std::vector<Finding> findings;             // errors first
  std::vector<OtherFailure> other_failures;  // that no finding explains, in the order of first appearance
  std::vector<std::string> obstacles;        // why findings may be missing
  std::vector<std::string> unchecked;
  size_t ignored = 0;
  uint64_t graphs = 0;  // that were checked
  uint64_t launches = 0;
  uint64_t failed_calls = 0;

  [[nodiscard]] size_t count(Severity severity) const;
};

// "ID" or "ID@ORIGIN", where ORIGIN is a shell pattern for a part of "path:line in function".
class Silencer {
 public:
  // Throws, listing the ids, if the text names none.
  explicit Silencer(const std::string& text);
  [[nodiscard]] bool silences(const Finding& finding) const;

 private:
  std::string id_;
  std::string origin_;
};

// The findings of one process, which is loaded whole or in parts.
class ProcessDiagnosis {
 public:
  // The outline comes last, and the findings then refer to it.
  void add(const Process& part);

  Diagnosis result;
  std::string absence;  // as absence_from_collectives() gives it

 private:
  struct FindingInParts {
    Finding finding;
    std::map<uint32_t, uint64_t> counts{};  // by Part::group
  };

  void keep(Finding finding, uint32_t group);
  void add_kept_findings(std::string_view id, Inquiry& inquiry);

  std::vector<FindingInParts> in_parts_;
  std::vector<std::string> unchecked_in_parts_;
};

// The findings of several processes, which are added in order.
class TraceDiagnosis {
 public:
  // Returns whether this process added a new finding. If so, its origins and strings are needed to print it.
  bool add(ProcessDiagnosis one);
  [[nodiscard]] Diagnosis conclude(std::span<const Silencer> silencers = {}) &&;

 private:
  Diagnosis all_;
  std::unordered_map<std::string, size_t> by_cause_;
  std::unordered_map<std::string, size_t> by_failure_;
  std::vector<std::string> absences_;
};

Diagnosis diagnose(const Trace& trace, std::span<const Silencer> silencers = {});

std::vector<std::string_view> finding_ids();

}  // namespace ctrace
