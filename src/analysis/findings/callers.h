// Which library or framework made a call on the program's behalf, and what the program can do about it.
#pragma once

#include <optional>
#include <string>

#include "model/process.h"

namespace ctrace {

struct CallerAdvice {
  std::string note;  // who made the call, and why
  std::string help;
};

// Whether one of NVIDIA's libraries made the call.
bool is_made_by_a_library(const Process& process, OriginId origin);

// For a call that a capture does not allow. Nothing if the program or an ordinary operator made it.
std::optional<CallerAdvice> advice_by_caller(const Process& process, const Failure& failure);

}  // namespace ctrace
