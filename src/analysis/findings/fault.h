// The GPU fault of a process, after which every call fails.
#pragma once

#include <optional>
#include <vector>

#include "model/process.h"

namespace ctrace {

struct Fault {
  const Failure* first;             // the first call that returned the error
  std::vector<uint32_t> in_flight;  // launches before it that are not known to have ended
  uint64_t eager_in_flight;         // and the number of such eager kernels
};

std::optional<Fault> fault_of(const Process& process);

// The launches that were not seen to finish, and that no completed wait covers.
std::vector<uint32_t> unfinished_launches(const Process& process, uint64_t before_sequence);

// A line of evidence for each of the last few executables in `launches`.
std::vector<std::string> launch_lines(const Process& process, const std::vector<uint32_t>& launches,
                                      std::string_view prefix);

}  // namespace ctrace
