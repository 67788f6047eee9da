#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "analysis/graph_groups.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "report/comparison.h"
#include "report/step_notes.h"
#include "report/summary.h"

namespace ctrace::cli {
namespace {

double parse_threshold(const std::string& text) {
  double percent = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), percent);
  if (error != std::errc() || std::string_view(stop) != "%" || !std::isfinite(percent) || percent < 0)
    throw std::runtime_error("--threshold " + text +
                             ": expected a number with a percent sign, such as 5% or 0.5%");
  return percent / 100;
}

// Every executable, since a program may keep several of one graph; or the chosen graph, instantiated or not.
std::vector<Profile> profiles_of(const Trace& trace, const std::string& selector) {
  if (!selector.empty()) return profile_graphs(trace, selector);
  std::vector<Profile> profiles;
  for (const Subject& subject : select_executables(trace, "")) {
    if (!subject.only_holds_pool()) profiles.push_back(profile_of(*subject.process, *subject.executable));
  }
  return profiles;
}

bool lacks_graph_building(const Trace& trace) {
  return std::ranges::any_of(trace.processes, [](const Process& process) {
    return process.status.counters.contains(Counter::kDamagedChunks) ||
           process.status.counters.contains(Counter::kGraphBuildingDropped) ||
           process.status.counters.contains(Counter::kRecordingStopped);
  });
}

using Paths = std::vector<std::filesystem::path>;

std::array<Paths, 2> sides_of(const DiffRequest& request) {
  const Paths& plain = request.recordings;
  const size_t graphs = request.graphs.size();
  if (graphs <= 2 && plain.empty() && !request.before.empty() && !request.after.empty())
    return {request.before, request.after};
  if (graphs <= 2 && request.before.empty() && request.after.empty() &&
      (plain.size() == 2 || (plain.size() == 1 && graphs == 2)))
    return {Paths{plain.front()}, Paths{plain.back()}};
  throw std::runtime_error(
      "expected two recordings (diff A B), several on each side (diff --before A1 A2 --after B1 B2), or one "
      "recording and two graphs (diff A --graph 1 --graph 4)");
}

using Traces = std::vector<const Trace*>;

// Warns of the gaps in each recording. A pattern such as `old*` names a recording and its export, which are
// one run.
std::array<Traces, 2> load_sides(const std::array<Paths, 2>& sides,
                                 const std::vector<std::string>& user_code) {
  std::map<std::filesystem::path, Recordings*> by_path;
  std::vector<const Recordings*> all;
  std::array<Traces, 2> traces;
  for (const Side side : {kBefore, kAfter}) {
    std::set<std::filesystem::path> files;
    for (const std::filesystem::path& path : sides[side]) {
      const auto [entry, added] = by_path.try_emplace(path);
      if (added) entry->second = &open_recordings({&path, 1}, user_code);
      const Trace& trace = load_whole(*entry->second);
      if (!trace.was_traced()) {
        say_verbatim(losses_text(trace));
        throw std::runtime_error("nothing was traced in " + path.string());
      }
      if (!files.insert(std::filesystem::canonical(trace.processes.front().identity.file)).second) continue;
      traces[side].push_back(&trace);
      if (!added) continue;
      all.push_back(entry->second);
      say_verbatim(losses_text(trace));
      if (!trace.has_all_launches())
        say((side == kBefore ? "the older recording " : "the newer recording ") + coverage_text(trace));
    }
  }
  say_unmatched(user_code, all);
  return traces;
}

}  // namespace

int diff(const DiffRequest& request) {
  const double threshold = parse_threshold(request.threshold);
  const std::array<Paths, 2> sides = sides_of(request);
  const std::vector<std::string>& graphs = request.graphs;
  if (!graphs.empty() && !request.step.empty())
    throw std::runtime_error("--step cannot be combined with --graph, because a step includes all graphs");
  const auto traces = load_sides(sides, request.user_code);
  Runs runs;
  for (const Side side : {kBefore, kAfter}) {
    const std::string selector = graphs.empty() ? "" : graphs[std::min<size_t>(side, graphs.size() - 1)];
    for (const Trace* trace : traces[side]) {
      require_range(*trace, request.step);
      runs[side].push_back({.profiles = profiles_of(*trace, selector)});
      if (graphs.empty()) runs[side].back().processes = trace->processes;
    }
  }
  const Comparison comparison = compare(runs, {.threshold = threshold, .step = request.step});
  if (comparison.graphs.empty() && comparison.steps.empty() && !comparison.is_mismatch)
    throw std::runtime_error("neither run instantiated a graph, and " + no_steps_note());
  print(request.format == "json" ? to_text(comparison_json(comparison)) + "\n"
                                 : comparison_text(comparison, request.top == 0 ? PTRDIFF_MAX : request.top));

  if (request.fail_on != "never" && std::ranges::any_of(traces | std::views::join, [](const Trace* one) {
        return lacks_graph_building(*one);
      }))
    throw std::runtime_error(
        "no verdict: a recording has lost records, so identical graphs may appear to differ; record that run "
        "again");
  const auto fails_on = [&](const std::string& what) {
    return request.fail_on == "any" || request.fail_on == what;
  };
  if ((fails_on("structure") && comparison.changes_structure()) ||
      (fails_on("slowdown") && comparison.is_slower()))
    return kDetected;
  return fails_on("slowdown") && !comparison.cannot_tell.empty() ? kBadInput : 0;
}

}  // namespace ctrace::cli
