// What a report must say of a recording by the light engine.
#pragma once

#include "report/reports.h"

namespace ctrace {

// What a column shows where the light engine has left it empty.
const char* absent_if_eager(const Trace& trace);
// Says, if that is so, that eager work was not measured.
void note_untimed_work(Report& report, const Trace& trace);

// Why an executable has no twin, or "".
std::string why_no_twin(const Process& process, const Executable& executable);
// Whether some of its nodes overlap, and so have one time between them.
bool has_grouped_nodes(const Process& process, const Executable& executable);

}  // namespace ctrace
