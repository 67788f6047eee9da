#include "viewer-export/html.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "analysis/naming.h"
#include "report/reports.h"
#include "report/text.h"
#include "viewer-export/output.h"
#include "viewer-export/page/page.h"
#include "viewer-export/page_graph.h"
#include "viewer-export/page_replays.h"
#include "viewer-export/page_reports.h"
#include "viewer-export/picture.h"

namespace ctrace {
namespace {

constexpr size_t kMostGraphs = 256;
constexpr size_t kMostNodes = 100'000;
constexpr size_t kMostStructBytes = size_t{4} << 20U;

void make_printable(Json& json) {
  if (json.is_string()) json = printable(json.get_ref<const std::string&>());
  if (json.is_structured()) std::ranges::for_each(json, make_printable);
}

// No name can end the element.
void write_element(Output& output, const std::string& id, Json json) {
  make_printable(json);
  std::string& text = output.buffer();
  text += fmt::format(R"(<script id="{}" type="application/json">)", id);
  for (const char c : to_text(json)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  text += "</script>\n";
  output.drain();
}

// The numbers after a word in the findings of a process. The page links them, so it must hold what they name.
std::set<uint64_t> named_in_findings(const Diagnosis& diagnosis, const Process& process,
                                     std::string_view word) {
  std::set<uint64_t> numbers;
  for (const Finding& finding : diagnosis.findings) {
    if (&finding.process() != &process) continue;
    const std::string text = fmt::format("{} {}", finding.message, fmt::join(finding.evidence, " "));
    for (size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
      at += word.size();
      uint64_t value = 0;
      if (std::from_chars(text.data() + at, text.data() + text.size(), value).ec == std::errc())
        numbers.insert(value);
    }
  }
  return numbers;
}

// Its own first, then those that its nodes were created in.
std::vector<uint64_t> graph_ids(const Profile& profile) {
  std::set<uint64_t> others;
  for (const Layout::Slot& slot : profile.layout.slots) others.insert(number(graph_of(slot.node->made_as)));
  others.erase(number(profile.graph));
  std::vector<uint64_t> ids = {number(profile.graph)};
  ids.insert(ids.end(), others.begin(), others.end());
  return ids;
}

// Those that findings name, then the busiest of each label, then their like on other ranks.
std::vector<const Profile*> by_importance(const std::vector<Profile>& profiles, const Diagnosis& diagnosis) {
  std::map<const Process*, std::set<uint64_t>> named;
  std::map<std::string, const Process*> first_with_label;
  std::multimap<int, const Profile*> by_priority;
  for (const Profile& profile : profiles) {
    const auto [entry, is_new] = named.try_emplace(profile.process);
    std::set<uint64_t>& ids = entry->second;
    if (is_new) ids = named_in_findings(diagnosis, *profile.process, "graph ");
    const bool is_named = !ids.empty() && std::ranges::any_of(graph_ids(profile),
                                                              [&](uint64_t id) { return ids.contains(id); });
    const Process* first =
        first_with_label.try_emplace(graph_label(*profile.process, profile.graph), profile.process)
            .first->second;
    const int later = first == profile.process ? 1 : 2;
    by_priority.emplace(is_named ? 0 : later, &profile);
  }
  std::vector<const Profile*> ordered;
  for (const auto& [importance, profile] : by_priority) ordered.push_back(profile);
  return ordered;
}

Json graph_heading(const Trace& trace, const Profile& profile) {
  return {{"process", profile.process - trace.processes.data()},
          {"ids", graph_ids(profile)},
          {"title", title_of(trace, profile)},
          {"label", graph_label(*profile.process, profile.graph)},
          {"executables", std::ranges::count(profile.process->built.executables | std::views::values,
                                             profile.graph, &Executable::graph)},
          {"nodeCount", profile.nodes.size()},
          {"samples", profile.samples.size()},
          {"nodeTime", profile.node_time},
          {"criticalPath", profile.schedule.length}};
}

// Each graph's nodes are an element of their own, which the page parses only when it needs them.
void write_graphs(const Export& what, Output& output, Json& data) {
  const Trace& trace = what.trace;
  const bool has_graphs = std::ranges::any_of(
      trace.processes, [](const Process& process) { return !process.built.graphs.empty(); });
  const std::vector<Profile> profiles =
      has_graphs ? profile_graphs(trace, what.choice.graph) : std::vector<Profile>();
  std::vector<const Profile*> listed = by_importance(profiles, what.diagnosis);
  listed.resize(std::min(listed.size(), kMostGraphs));
  data["graphsLeftOut"] = profiles.size() - listed.size();
  Json& graphs = data["graphs"] = Json::array();

  size_t struct_bytes = kMostStructBytes;
  std::map<const Process*, ArgumentReader> readers;
  for (size_t nodes = 0; const Profile* profile : listed) {
    if (nodes < kMostNodes) {
      ArgumentReader& reader =
          readers.try_emplace(profile->process, *profile->process, struct_bytes).first->second;
      write_element(output, fmt::format("nodes-{}", graphs.size()),
                    page_graph(*profile, !what.choice.unfolded, reader));
    }
    nodes += profile->nodes.size();
    graphs.push_back(graph_heading(trace, *profile));
    graphs.back()["order"] = profile - profiles.data();
  }
  for (const auto& process : trace.processes) {
    if (std::ranges::find(listed, &process, &Profile::process) == listed.end()) continue;
    const Steps steps(process, what.choice.step);
    const std::set<uint64_t> wanted = named_in_findings(what.diagnosis, process, "replay ");
    for (size_t at = 0; at < listed.size(); ++at) {
      if (listed[at]->process == &process)
        graphs[at]["replays"] =
            page_replays(*listed[at], steps, trace.base_time() - process.identity.epoch, wanted);
    }
  }
}

}  // namespace

void export_html(const Export& what, const std::filesystem::path& path) {
  if (page_template().empty())
    throw std::runtime_error(
        "this build lacks the JavaScript libraries for .html; build with scripts/build.sh, or export .svg");
  constexpr std::string_view kPlace = "<!-- data -->";
  const size_t place = page_template().find(kPlace);
  Json data = page_reports(what);
  const ReportInput input{.trace = what.trace, .choice = {}, .subjects = {}};
  for (const Process& process : what.trace.processes)
    data["processes"].push_back(input.process_cell(process).json());
  Output output(path);
  output.buffer() = page_template().substr(0, place);
  write_graphs(what, output, data);
  write_element(output, "data", std::move(data));
  output.buffer() += page_template().substr(place + kPlace.size());
  output.commit();
}

}  // namespace ctrace
