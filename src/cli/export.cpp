#include "viewer-export/export.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "report/summary.h"

namespace ctrace::cli {

int export_recordings(const ExportRequest& request) {
  const ExportChoice choice{.graph = request.graph, .unfolded = request.unfolded};
  check_export(choice, request.output);
  const Trace& trace = load(request.recordings, request.user_code).trace;
  export_trace({.trace = trace, .diagnosis = diagnose(trace), .choice = choice}, request.output);
  say("wrote " + request.output.string());
  say_verbatim(losses_text(trace));
  return 0;
}

}  // namespace ctrace::cli
