// The GPU fault of a process, after which every call fails.
#pragma once

#include <optional>
#include <vector>

#include "model/process.h"

namespace ctrace {

struct Fault {
  const Failure* first;             // the call that told the program
  std::vector<uint32_t> in_flight;  // launches before it that are not known to have ended
  uint64_t eager_in_flight;         // and the number of such eager kernels
};

std::optional<Fault> fault_of(const Process& process);

// The launches with no completion seen, and no wait of the program's that covers them.
std::vector<uint32_t> unfinished_launches(const Process& process, uint64_t before_sequence);

// A line for each of the last few executables among them.
std::vector<std::string> launch_lines(const Process& process, const std::vector<uint32_t>& launches,
                                      std::string_view prefix);

}  // namespace ctrace
