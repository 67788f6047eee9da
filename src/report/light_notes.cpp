#include "report/light_notes.h"

#include <algorithm>

#include "analysis/units.h"

namespace ctrace {
namespace {

size_t untimed_operations(const Trace& trace) {
  size_t count = 0;
  for (const Process& process : trace.processes) count += process.device.untimed_work.size();
  return count;
}

}  // namespace

const char* absent_if_eager(const Trace& trace) {
  return untimed_operations(trace) == 0 ? "-" : "not measured";
}

void note_untimed_work(Report& report, const Trace& trace) {
  if (const size_t count = untimed_operations(trace); count != 0)
    report.notes.push_back("the light engine does not time eager work (" + count_text(count, "operation") +
                           " outside graphs); record with --engine=cupti to time it");
}

std::string why_no_instrumented_copy(const Process& process, const Executable& executable) {
  for (const record::InstrumentedCopyMade& made : process.evidence.all<record::InstrumentedCopyMade>()) {
    if (made.executable == executable.id && !made.why_not.empty()) return made.why_not;
  }
  return "";
}

bool has_grouped_nodes(const Process& process, const Executable& executable) {
  return std::ranges::any_of(process.evidence.all<record::InstrumentedCopyMade>(),
                             [&](const record::InstrumentedCopyMade& made) {
                               return made.executable == executable.id && made.grouped != 0;
                             });
}

}  // namespace ctrace
