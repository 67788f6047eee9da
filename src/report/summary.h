// The short account of a run.
#pragma once

#include <string>

#include "analysis/findings/diagnosis.h"
#include "analysis/overview.h"
#include "model/trace.h"

namespace ctrace {

// Graphs, launches, replay times, unexplained failures and losses, within a screen.
std::string summary_text(const Trace& trace, const Overview& overview, const Diagnosis& diagnosis);

// Its first lines: what ran, on what, and how much of everything there was.
std::string overview_text(const Trace& trace, const Overview& overview);

// Which period the launches are from, and why if that is not the whole run.
std::string coverage_text(const Trace& trace);

// A line for each process that was cut short or not traced, and for each counter above zero.
std::string losses_text(const Trace& trace);

}  // namespace ctrace
