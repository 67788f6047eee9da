#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "report/reports.h"
#include "report/summary.h"

namespace ctrace::cli {

int report(const ReportRequest& request) {
  constexpr size_t kRowsOnAScreen = 20;
  const std::string& name = request.report;
  const bool is_of_steps = name == "steps" || name == "coverage";
  if (!request.step.empty() && !is_of_steps && name != "origins" && name != "kernels")
    throw std::runtime_error("--step applies only to --report steps, coverage, origins and kernels");
  if (!request.by.empty() && name != "origins")
    throw std::runtime_error("--by applies only to --report origins");
  if (request.setup && name != "origins" && name != "kernels")
    throw std::runtime_error("--setup applies only to --report origins and --report kernels");
  if (!request.graph.empty() && is_of_steps)
    throw std::runtime_error("--graph does not apply to this report, because a step includes all graphs");
  Recordings& recordings = open_recordings(request.recordings, request.user_code, request.memory);
  Overview overview;
  if (name == "summary") read_into(recordings, nullptr, &overview);
  const bool is_whole_summary = name == "summary" && request.graph.empty();
  const Trace& trace = is_whole_summary ? recordings.trace() : load_whole(recordings);
  say_unmatched(request.user_code, {&recordings});
  if (!trace.was_traced()) {
    say_verbatim(losses_text(trace));
    throw std::runtime_error("nothing was traced, so there is nothing to report");
  }
  Report made = is_whole_summary ? summary_of_groups(trace, overview.groups)
                                 : make_report(name, trace,
                                               {.graph = request.graph,
                                                .by = request.by.empty() ? "line" : request.by,
                                                .setup = request.setup,
                                                .step = request.step});
  Table& main = made.tables.back();
  if (!request.sort.empty()) main.sort_by(request.sort);
  if (const size_t top = request.top.value_or(request.format == "text" ? kRowsOnAScreen : 0); top != 0)
    made.keep_top(top);

  if (request.format == "json") {
    print(to_text(report_json(made)) + "\n");
  } else if (request.format == "csv") {
    print(table_csv(main));
    std::ranges::for_each(made.notes, say);
    say("the recording " + made.covers);
  } else {
    print((name == "summary" ? overview_text(trace, overview) + "\n" : "") + report_text(made));
    if (made.left_out() != 0 && !request.top) print("--top 0 shows all rows\n");
  }
  flush_output();
  say_verbatim(losses_text(trace));
  return 0;
}

}  // namespace ctrace::cli
