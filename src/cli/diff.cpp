#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/graph_groups.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "report/comparison.h"
#include "report/summary.h"

namespace ctrace::cli {
namespace {

double parse_threshold(const std::string& text) {
  double percent = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  if (error != std::errc() || std::string_view(stop) != "%" || !std::isfinite(percent) || percent < 0)
    throw std::runtime_error("--threshold " + text +
                             ": expected a percentage with its sign, such as 5% or 0.5%");
  return percent / 100;
}

// Every executable, since a program may keep several of one graph; or the chosen graph, instantiated or not.
std::vector<Profile> profiles_of(const Trace& trace, const std::string& selector) {
  if (!selector.empty()) return profile_graphs(trace, selector);
  std::vector<Profile> profiles;
  for (const Subject& subject : select_executables(trace, ""))
    profiles.push_back(profile_of(*subject.process, *subject.executable));
  return profiles;
}

bool lacks_graph_building(const Trace& trace) {
  return std::ranges::any_of(trace.processes, [](const Process& process) {
    return process.status.counters.contains(Counter::kDamagedChunks) ||
           process.status.counters.contains(Counter::kGraphBuildingDropped) ||
           process.status.counters.contains(Counter::kRecordingStopped);
  });
}

}  // namespace

int diff(const DiffRequest& request) {
  const double threshold = parse_threshold(request.threshold);
  const auto& [recordings, graphs] = std::tie(request.recordings, request.graphs);
  if (recordings.size() > 2 || graphs.size() > 2 || (recordings.size() == 1 && graphs.size() != 2))
    throw std::runtime_error(
        "give two recordings, or one and two graphs: diff A B, or diff A --graph 1 --graph 4");
  const Trace& older = load_part({&recordings.front(), 1}, request.user_code).trace;
  const Trace& newer =
      recordings.size() == 1 ? older : load_part({&recordings.back(), 1}, request.user_code).trace;
  std::vector<const Trace*> traces = {&older, &newer};
  traces.resize(recordings.size());
  say_unmatched(request.user_code, traces);
  for (const Trace* trace : traces) {
    say_verbatim(losses_text(*trace));
    if (!trace->has_all_launches())
      say((trace == &older ? "the older " : "the newer ") + coverage_text(*trace));
    if (!trace->was_traced())
      throw std::runtime_error("nothing was traced in " +
                               (trace == &older ? recordings.front() : recordings.back()).string());
  }
  const std::vector<Profile> before = profiles_of(older, graphs.empty() ? "" : graphs.front());
  const std::vector<Profile> after = profiles_of(newer, graphs.empty() ? "" : graphs.back());
  if (before.empty() && after.empty())
    throw std::runtime_error("neither run instantiated a graph, so there is nothing to compare");
  const Comparison comparison = compare(before, after, threshold);
  print(request.format == "json" ? to_text(comparison_json(comparison)) + "\n"
                                 : comparison_text(comparison, request.top == 0 ? PTRDIFF_MAX : request.top));

  if (request.fail_on != "never" && (lacks_graph_building(older) || lacks_graph_building(newer)))
    throw std::runtime_error(
        "no verdict: a recording has lost records, so graphs can seem to differ; record it again");
  const auto fails_on = [&](const std::string& what) {
    return request.fail_on == "any" || request.fail_on == what;
  };
  if ((fails_on("structure") && comparison.changes_structure()) ||
      (fails_on("slowdown") && comparison.is_slower()))
    return kDetected;
  return fails_on("slowdown") && !comparison.cannot_tell.empty() ? kBadInput : 0;
}

}  // namespace ctrace::cli
