// The summary that is printed at the end of a run.
#pragma once

#include <string>

#include "analysis/findings/diagnosis.h"
#include "analysis/overview.h"
#include "model/trace.h"

namespace ctrace {

// Graphs, launches, replay times, unexplained failures and lost records. Fits on one screen.
std::string summary_text(const Trace& trace, const Overview& overview, const Diagnosis& diagnosis);

// The first lines of the summary: the program, the GPU and the totals.
std::string overview_text(const Trace& trace, const Overview& overview);

// "covers ...": the period that the launches are from and, if that is not the whole run, why. The caller adds
// the subject.
std::string coverage_text(const Trace& trace);

// A line for each process that is incomplete or was not traced, and for each loss counter above zero.
std::string losses_text(const Trace& trace);

}  // namespace ctrace
