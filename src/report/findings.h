// Findings as text that reads like a compiler's errors, and as JSON.
#pragma once

#include <string>

#include "analysis/findings/diagnosis.h"
#include "recording/describe.h"

namespace ctrace {

// The first `most` findings, each followed by a blank line, and then a count of the rest.
std::string findings_text(const Diagnosis& diagnosis, bool coloured, size_t most);

// The failed calls that no finding explains, limited to a few lines. Empty if there are none.
std::string other_failures_text(const Diagnosis& diagnosis, std::string_view indent);

// The whole output of `check`.
std::string diagnosis_text(const Diagnosis& diagnosis, bool coloured);
Json diagnosis_json(const Diagnosis& diagnosis);

}  // namespace ctrace
