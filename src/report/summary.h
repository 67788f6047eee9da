// The short account of a run.
#pragma once

#include <string>

#include "model/trace.h"

namespace ctrace {

// Graphs, launches, replay times, failures and losses, within a screen.
std::string summary_text(const Trace& trace);

// A line for each process that was cut short or not traced, and for each counter above zero.
std::string losses_text(const Trace& trace);

}  // namespace ctrace
