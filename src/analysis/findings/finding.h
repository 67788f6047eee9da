// One thing that went wrong, with its cause.
#pragma once

#include <string>
#include <vector>

#include "model/process.h"

namespace ctrace {

enum class Severity : uint8_t { kWarning, kError };

inline std::string_view name_of(Severity severity) {
  return severity == Severity::kError ? "error" : "warning";
}

// The texts describe the first time that it happened.
struct Finding {
  struct Place {
    const Process* process;
    Moment moment;
  };

  struct RunningNode {
    SharedNode node;
    uint64_t replay;  // from 1
    std::vector<std::string> arguments;
  };

  std::string_view id;
  Severity severity = Severity::kError;
  std::string call;           // the culprit
  std::vector<Place> places;  // of the culprit: the first in each process
  uint64_t count = 0;
  std::string cause;  // equal in the findings that are one
  std::string message{};
  std::vector<std::string> evidence{};
  std::string help{};
  std::vector<ExecutableId> executables{};  // in the first process, those with a node that it points at
  std::vector<RunningNode> nodes{};         // that --locate found running there

  [[nodiscard]] const Process& process() const { return *places.front().process; }
  [[nodiscard]] const Moment& moment() const { return places.front().moment; }
  [[nodiscard]] const Origin& origin() const { return process().origin(moment().origin); }

  // Adds a line of evidence, unless it is empty.
  void note(std::string line) {
    if (!line.empty()) evidence.push_back(std::move(line));
  }
};

}  // namespace ctrace
