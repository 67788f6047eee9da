#include "viewer-export/export.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "report/summary.h"

namespace ctrace::cli {

int export_recordings(const ExportRequest& request) {
  check_export_name(request.output);
  const Trace trace = load_trace(request.recordings);
  export_trace(trace, request.output);
  say("wrote " + request.output.string());
  say_verbatim(losses_text(trace));
  return 0;
}

}  // namespace ctrace::cli
