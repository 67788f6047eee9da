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

// The message, evidence and help describe the first occurrence.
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
  std::string call;           // the call at fault
  std::vector<Place> places;  // of that call: its first occurrence in each process
  uint64_t count = 0;
  std::string cause;  // findings with the same cause are merged
  std::string message{};
  std::vector<std::string> evidence{};
  std::string help{};
  std::vector<ExecutableId> executables{};  // those that contain a node involved, in the first process
  std::vector<RunningNode> nodes{};         // those that --locate found running in that process

  [[nodiscard]] const Process& process() const { return *places.front().process; }
  [[nodiscard]] const Moment& moment() const { return places.front().moment; }
  [[nodiscard]] const Origin& origin() const { return process().origin(moment().origin); }

  // Adds a line of evidence, unless it is empty.
  void note(std::string line) {
    if (!line.empty()) evidence.push_back(std::move(line));
  }
};

}  // namespace ctrace
