#include "analysis/graph_groups.h"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "analysis/graph_selection.h"

namespace ctrace {
namespace {

Nanoseconds gpu_time(const Subject& subject) {
  uint64_t total = 0;  // unsigned, because a damaged recording can overflow it
  for (const uint32_t launch : subject.executable->launches)
    total += static_cast<uint64_t>(subject.process->device.launches[launch].duration);
  return static_cast<Nanoseconds>(total);
}

void sort_by_time(std::vector<Subject>& subjects) {
  std::vector<std::pair<Nanoseconds, Subject>> timed;
  timed.reserve(subjects.size());
  for (const Subject& subject : subjects) timed.emplace_back(gpu_time(subject), subject);
  std::ranges::stable_sort(timed, std::greater(), &std::pair<Nanoseconds, Subject>::first);
  std::ranges::copy(timed | std::views::values, subjects.begin());
}

}  // namespace

bool Subject::only_holds_pool() const {
  const auto graph = process->built.graphs.find(executable->graph);
  return graph != process->built.graphs.end() && graph->second.only_holds_pool();
}

std::vector<Subject> select_executables(const Trace& trace, const std::string& selector) {
  std::set<std::pair<const Process*, GraphId>> chosen;
  if (!selector.empty()) {
    for (const SelectedGraph& one : select_graphs(trace, selector)) chosen.emplace(one.process, one.graph);
  }
  std::vector<Subject> subjects;
  for (const Process& process : trace.processes) {
    for (const auto& [id, executable] : process.built.executables) {
      const auto is_chosen = [&](GraphId graph) { return chosen.contains({&process, graph}); };
      if (selector.empty() || is_chosen(executable.graph) ||
          std::ranges::any_of(executable.updated_from, is_chosen, &std::pair<uint64_t, GraphId>::second))
        subjects.push_back({.process = &process, .executable = &executable});
    }
  }
  sort_by_time(subjects);
  return subjects;
}

std::vector<Subject> executables_of(const Process& process) {
  std::vector<Subject> subjects;
  for (const auto& [id, executable] : process.built.executables)
    subjects.push_back({.process = &process, .executable = &executable});
  std::erase_if(subjects, std::mem_fn(&Subject::only_holds_pool));
  sort_by_time(subjects);
  return subjects;
}

std::vector<Profile> profile_graphs(const Trace& trace, const std::string& selector) {
  std::set<std::pair<const Process*, GraphId>> done;
  std::vector<Profile> profiles;
  for (const Subject& subject : select_executables(trace, selector)) {
    const bool is_as_built = selector.empty() || subject.executable->updated_from.empty();
    if (is_as_built && done.emplace(subject.process, subject.executable->graph).second)
      profiles.push_back(profile_of(*subject.process, *subject.executable));
  }
  for (const SelectedGraph& one : select_graphs(trace, selector)) {
    if (!done.contains({one.process, one.graph})) profiles.push_back(profile_of(*one.process, one.graph));
  }
  return profiles;
}

}  // namespace ctrace
