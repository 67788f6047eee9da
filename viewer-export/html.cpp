#include "viewer-export/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/naming.h"
#include "analysis/units.h"
#include "report/findings.h"
#include "report/reports.h"
#include "report/summary.h"
#include "report/text.h"
#include "viewer-export/node_arguments.h"
#include "viewer-export/output.h"
#include "viewer-export/page/page.h"
#include "viewer-export/picture.h"

namespace ctrace {
namespace {

// The cells as the text report has them, and their values, by which the page sorts.
Json shown(Report report) {
  constexpr size_t kMostRows = 200;
  Table& table = report.tables.back();
  table.keep_top(kMostRows);
  if (table.left_out != 0)
    report.notes.push_back(
        fmt::format("{} rows are left out; `cupti-trace report` has them", count_text(table.left_out)));
  Json columns = Json::array();
  for (size_t at = 0; at < table.columns.size(); ++at) {
    if (!table.shows(at)) continue;
    Json cells = Json::array();
    for (size_t row = 0; row < table.rows.size(); ++row)
      cells.push_back({printable(table.text_at(row, at)), table.rows[row][at].json()});
    columns.push_back({{"name", table.columns[at].name},
                       {"numeric", table.columns[at].unit != Unit::kText},
                       {"cells", std::move(cells)}});
  }
  return {{"columns", std::move(columns)}, {"notes", report.notes}};
}

// [start, duration, sampled] of each launch. Of very many, the fastest and the slowest in each stretch.
Json replay_points(const Profile& profile, Nanoseconds base) {
  constexpr size_t kMostStretches = 600;
  std::vector<const Launch*> launches;
  if (profile.executable != nullptr) {
    for (const uint32_t index : profile.executable->launches) {
      const Launch& launch = profile.process->device.launches[index];
      if (launch.timing == Timing::kWhole || launch.timing == Timing::kByNode) launches.push_back(&launch);
    }
  }
  Json points = Json::array();
  const size_t stretch = (launches.size() / kMostStretches) + 1;
  for (size_t first = 0; first < launches.size(); first += stretch) {
    const auto [fastest, slowest] =
        std::ranges::minmax(std::span(launches).subspan(first, std::min(stretch, launches.size() - first)),
                            {}, &Launch::duration);
    for (const Launch* launch : std::set{fastest, slowest})
      points.push_back({launch->start - base, launch->duration, launch->timing == Timing::kByNode});
  }
  return points;
}

Json item_json(const Profile& profile, const FoldedGraph::Item& item, const Heat& heat, Json& origins) {
  const Process& process = *profile.process;
  const Node& node = profile.node(item.slots.front());
  const std::string origin = std::to_string(number(node.created.origin));
  if (!origins.contains(origin)) origins[origin] = whole_origin_arguments(process, node.created.origin);
  Json members = Json::array();
  for (const uint32_t slot : item.slots) {
    const NodeTime& time = profile.nodes[slot];
    const Origin& own = process.origin(profile.node(slot).created.origin);
    members.push_back({slot_text(profile.layout, slot), time.is_timed() ? Json(time.time) : Json(),
                       profile.samples.empty() ? Json() : Json(profile.schedule.slack[slot]),
                       ranges_text(process, own), module_text(process, own)});
  }
  return {{"name", printable(node_label(process, *node.params))},
          {"origin", origin},
          {"box", item.box},
          {"time", item.time},
          {"timeText", profile.samples.empty() ? "" : time_text(profile, item)},
          {"colour", heat.colour_of(item)},
          {"critical", item.critical},
          {"members", std::move(members)},
          {"parameters", params_arguments(process, *node.params, node.params_set.sequence)}};
}

Json graph_json(const Export& what, const Profile& profile) {
  const FoldedGraph graph = fold(profile, !what.choice.unfolded);
  const Heat heat(graph);
  Json origins = Json::object();
  Json items = Json::array();
  for (const FoldedGraph::Item& item : graph.items) items.push_back(item_json(profile, item, heat, origins));
  Json boxes = Json::array();
  for (const FoldedGraph::Box& box : graph.boxes)
    boxes.push_back({{"parent", box.parent == kNone ? Json() : Json(box.parent)},
                     {"owner", box.owner == kNone ? Json() : Json(box.owner)},
                     {"label", box.label}});
  Json edges = Json::array();
  for (const FoldedGraph::Edge& edge : graph.edges)
    edges.push_back(
        {{"from", edge.from}, {"to", edge.to}, {"critical", edge.critical}, {"label", edge_text(edge.kind)}});
  std::string about = count_text(profile.nodes.size(), "node") + ", never timed by node";
  if (!profile.samples.empty()) {
    about =
        fmt::format("{}, times from {}; replay {}, shortest possible {}",
                    count_text(profile.nodes.size(), "node"), count_text(profile.samples.size(), "sample"),
                    duration_text(profile.replays.typical().median), duration_text(profile.schedule.length));
  }
  return {{"title", printable(title_of(what.trace, profile))},
          {"about", about},
          {"nodeTime", profile.node_time},
          {"items", std::move(items)},
          {"boxes", std::move(boxes)},
          {"edges", std::move(edges)},
          {"origins", std::move(origins)},
          {"replays", replay_points(profile, profile.process->coverage.first_time)}};
}

Json data_of(const Export& what) {
  constexpr size_t kMostGraphs = 100;
  constexpr size_t kMostNodes = 100'000;
  const Trace& trace = what.trace;
  const std::string& selector = what.choice.graph;
  Json data = {{"title", printable(trace.processes.front().name())},
               {"overview", overview_text(trace, overview_of(trace)) + "  " + coverage_text(trace) + "\n" +
                                losses_text(trace)},
               {"diagnosis", diagnosis_json(what.diagnosis)},
               {"summary", shown(make_report("summary", trace, {.graph = selector}))},
               {"graphs", Json::array()}};
  for (const char* by : {"line", "function", "range", "module", "class", "phase"})
    data["origins"][by] = shown(make_report("origins", trace, {.graph = selector, .by = by}));
  data["origins"]["kernel"] = shown(make_report("kernels", trace, {.graph = selector}));
  const bool has_graphs = std::ranges::any_of(
      trace.processes, [](const Process& process) { return !process.built.graphs.empty(); });
  const std::vector<Profile> profiles = has_graphs ? profile_graphs(trace, selector) : std::vector<Profile>();
  for (size_t nodes = 0; const Profile& profile : profiles) {
    if (data["graphs"].size() == kMostGraphs || nodes >= kMostNodes) break;
    data["graphs"].push_back(graph_json(what, profile));
    nodes += profile.nodes.size();
  }
  data["graphsLeftOut"] = profiles.size() - data["graphs"].size();
  return data;
}

}  // namespace

void export_html(const Export& what, const std::filesystem::path& path) {
  if (page_template().empty())
    throw std::runtime_error(
        "this build has no layout library for .html; build with scripts/build.sh or CTRACE_DAGRE, or export "
        ".svg");
  constexpr std::string_view kPlace = R"("@data@")";
  const size_t place = page_template().find(kPlace);
  Output output(path);
  std::string& text = output.buffer();
  text = page_template().substr(0, place);
  // No name can end the script element that holds the data.
  for (const char c : to_text(data_of(what))) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  text += page_template().substr(place + kPlace.size());
  output.commit();
}

}  // namespace ctrace
