// Findings as text that reads like a compiler's errors, and as JSON.
#pragma once

#include <string>

#include "analysis/findings/diagnosis.h"
#include "recording/describe.h"

namespace ctrace {

// Each finding and a blank line, at most `most` of them and then a count of the rest.
std::string findings_text(const Diagnosis& diagnosis, bool coloured, size_t most);

// The failed calls that no finding explains, within a screen. Empty if there are none.
std::string other_failures_text(const Diagnosis& diagnosis, std::string_view indent);

// All that `check` says.
std::string diagnosis_text(const Diagnosis& diagnosis, bool coloured);
Json diagnosis_json(const Diagnosis& diagnosis);

}  // namespace ctrace
