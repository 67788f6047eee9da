#include "viewer-export/page_reports.h"

#include <nlohmann/json.hpp>

#include "analysis/naming.h"
#include "report/advice.h"
#include "report/findings.h"
#include "report/reports.h"
#include "report/step_notes.h"
#include "report/summary.h"

namespace ctrace {
namespace {

// Each cell is [its text as in a terminal, its value].
Json shown_table(Table table, size_t most_rows) {
  table.keep_top(most_rows);
  Json columns = Json::array();
  for (size_t at = 0; at < table.columns.size(); ++at) {
    const Column& column = table.columns[at];
    if (!table.shows(at) && column.name != "depth") continue;
    Json cells = Json::array();
    for (const std::vector<Cell>& row : table.rows) cells.push_back({row[at].text(column), row[at].json()});
    columns.insert(column.starts_line ? columns.begin() : columns.end(),
                   Json{{"name", column.name},
                        {"title", column.title()},
                        {"meaning", column.meaning},
                        {"numeric", column.unit != Unit::kText},
                        {"isShare", column.unit == Unit::kShare},
                        {"cells", std::move(cells)}});
  }
  return {{"columns", std::move(columns)}, {"leftOut", table.left_out}};
}

Json shown_report(const std::string& name, const Export& what, const std::string& by = "line") {
  const size_t most_rows = by == "module" ? 3000 : 500;
  Report report =
      make_report(name, what.trace, {.graph = what.choice.graph, .by = by, .step = what.choice.step});
  if (name == "steps") report.tables.pop_back();  // a row for every step
  Json tables = Json::object();
  for (const Table& table : report.tables) tables[table.name] = shown_table(table, most_rows);
  return {{"tables", std::move(tables)}, {"notes", report.notes}};
}

Json place_json(const Trace& trace, const Process& process, const std::optional<Frame>& frame) {
  Json place = {{"process", &process - trace.processes.data()}};
  if (frame)
    place.update({{"text", frame->text(/*whole_path=*/true)}, {"source", process.source_line(*frame)}});
  return place;
}

Json findings_with_places(const Export& what) {
  Json json = diagnosis_json(what.diagnosis);
  for (size_t at = 0; const Finding& finding : what.diagnosis.findings) {
    Json& one = json["findings"][at++];
    one["place"] = place_json(what.trace, finding.process(), finding.origin().frame);
    one.erase("text");
  }
  return json;
}

Json advice_with_places(const Export& what) {
  const AdviceList list = advise(what.trace, what.choice.step);
  Json json = advice_json(list);
  json["coverage"] = coverage_headline(list.coverage);
  for (size_t at = 0; const Advice& advice : list.items) {
    Json& one = json["advice"][at++];
    one["place"] = place_json(what.trace, *advice.process, advice.place);
    one["gain"] = gain_text(advice);
  }
  return json;
}

Json lines_json(std::string_view text) {
  Json lines = Json::array();
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    lines.push_back(text.substr(0, end));
  return lines;
}

// Each is [path, line, text].
Json source_lines_json(const Trace& trace) {
  std::map<std::pair<std::string, uint32_t>, std::string> all;
  for (const Process& process : trace.processes)
    all.insert(process.source.stacks.source_lines.begin(), process.source.stacks.source_lines.end());
  Json lines = Json::array();
  for (const auto& [place, text] : all) lines.push_back({place.first, place.second, text});
  return lines;
}

}  // namespace

Json page_reports(const Export& what) {
  const Trace& trace = what.trace;
  require_range(trace, what.choice.step);
  Json json = {
      {"title", trace.processes.front().name()},
      {"overview", lines_json(overview_text(trace, overview_of(trace)) + coverage_text(trace) + "\n")},
      {"losses", lines_json(losses_text(trace))},
      {"diagnosis", findings_with_places(what)},
      {"advice", advice_with_places(what)},
      {"sourceLines", source_lines_json(trace)}};
  for (const char* name : {"summary", "coverage", "steps"}) json[name] = shown_report(name, what);
  const auto has_launches = [](const Process& process) { return !process.device.launches.empty(); };
  if (std::ranges::count_if(trace.processes, has_launches) > 1) json["ranks"] = shown_report("ranks", what);
  for (const char* by : {"module", "class", "line", "function", "phase", "range"})
    json["time"][by] = shown_report("origins", what, by);
  json["time"]["kernel"] = shown_report("kernels", what);
  return json;
}

}  // namespace ctrace
