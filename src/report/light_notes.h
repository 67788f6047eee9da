// Notes that reports add for a recording made with the light engine.
#pragma once

#include "report/reports.h"

namespace ctrace {

// The text for an empty cell in a column that needs eager times, which the light engine lacks.
const char* absent_if_eager(const Trace& trace);
// Adds a note if the trace has eager work that was not timed.
void note_untimed_work(Report& report, const Trace& trace);

// Why an executable has no instrumented copy, or "".
std::string why_no_instrumented_copy(const Process& process, const Executable& executable);
// Whether some of its nodes overlap and are therefore timed as one group.
bool has_grouped_nodes(const Process& process, const Executable& executable);

}  // namespace ctrace
