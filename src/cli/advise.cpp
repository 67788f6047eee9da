#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "report/advice.h"
#include "report/step_notes.h"
#include "report/summary.h"

namespace ctrace::cli {

int advise(const AdviseRequest& request) {
  const Trace& trace = load(request.recordings, request.user_code);
  say_verbatim(losses_text(trace));
  if (!trace.was_traced()) throw std::runtime_error("nothing was traced, so there is nothing to advise on");
  if (!trace.has_all_launches()) say("the recording " + coverage_text(trace));
  require_range(trace, request.step);
  const AdviceList list = ctrace::advise(trace, request.step);
  print(request.format == "json"
            ? to_text(advice_json(list)) + "\n"
            : advice_text(list, wants_colour(STDOUT_FILENO), request.top == 0 ? PTRDIFF_MAX : request.top));
  return 0;
}

}  // namespace ctrace::cli
