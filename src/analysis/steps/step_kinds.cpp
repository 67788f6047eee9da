#include "analysis/steps/step_kinds.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/naming.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

// Executables that are rebuilt for every step count as one graph, as they do for the program's author.
class KindNames {
 public:
  explicit KindNames(const Steps& steps) : process_(steps.process()) {
    constexpr size_t kManyForOneStep = 8;
    std::map<ExecutableId, size_t> uses;
    for (const Step& step : steps.all()) {
      for (const GpuRequest& request : steps.requests_of(step)) {
        if (request.launch != nullptr) ++uses[request.launch->executable];
      }
    }
    std::map<std::string, std::vector<ExecutableId>> used_once;
    for (const auto& [id, count] : uses) {
      const Executable* executable = process_.executable(id);
      const auto graph = process_.built.graphs.find(executable == nullptr ? GraphId{} : executable->graph);
      const bool is_known = graph != process_.built.graphs.end();
      members_[id] = {id, is_known ? graph_label(process_, graph->first) : "a graph"};
      if (count == 1) used_once[is_known ? graph->second.shared_label : ""].push_back(id);
    }
    for (const auto& [label, ids] : used_once) {
      if (ids.size() < kManyForOneStep) continue;
      for (const ExecutableId id : ids)
        members_[id] = {ids.front(), (label.empty() ? "a graph" : label) + " (a new graph in each step)"};
    }
  }

  [[nodiscard]] ExecutableId stand_in(ExecutableId id) const { return members_.at(id).first; }

  [[nodiscard]] std::string name(const std::vector<ExecutableId>& launched) const {
    if (launched.empty()) return "eager";
    const std::string& first = members_.at(launched.front()).second;
    return launched.size() == 1
               ? first
               : fmt::format("{} and {}", first, count_text(launched.size() - 1, "more graph"));
  }

 private:
  const Process& process_;
  std::map<ExecutableId, std::pair<ExecutableId, std::string>> members_;
};

}  // namespace

std::vector<StepKind> kinds_of(const Steps& steps) {
  const KindNames names(steps);
  std::map<std::set<ExecutableId>, size_t> positions;
  std::vector<StepKind> kinds;
  for (const Step& step : steps.all()) {
    std::set<ExecutableId> key;
    std::vector<ExecutableId> launched;
    for (const GpuRequest& request : steps.requests_of(step)) {
      if (request.launch != nullptr && key.insert(names.stand_in(request.launch->executable)).second)
        launched.push_back(request.launch->executable);
    }
    const auto [position, added] = positions.try_emplace(std::move(key), kinds.size());
    if (added) {
      kinds.push_back({.name = names.name(launched), .executables = {}});
      for (const ExecutableId id : launched) {
        if (const Executable* executable = steps.process().executable(id))
          kinds.back().executables.push_back(executable);
      }
    }
    kinds[position->second].steps.push_back(&step);
  }
  std::map<std::string, size_t> seen;
  for (StepKind& kind : kinds) {
    std::vector<Nanoseconds> times;
    const std::vector<const Step*> measured = undisturbed(kind.steps);
    const double scale = static_cast<double>(kind.steps.size()) / static_cast<double>(measured.size());
    for (const Step* step : measured) {
      times.push_back(step->time());
      kind.total += scale * static_cast<double>(step->time());
      kind.idle += scale * static_cast<double>(step->parts.idle);
    }
    kind.times = distribution_of(std::move(times));
    if (const size_t nth = ++seen[kind.name]; nth > 1) kind.name += fmt::format(" #{}", nth);
  }
  std::ranges::stable_sort(kinds, std::greater(), &StepKind::total);
  return kinds;
}

std::vector<const StepKind*> kind_of_each(const Steps& steps, const std::vector<StepKind>& kinds) {
  std::vector<const StepKind*> each(steps.all().size());
  for (const StepKind& kind : kinds) {
    for (const Step* step : kind.steps) each[static_cast<size_t>(step - steps.all().data())] = &kind;
  }
  return each;
}

}  // namespace ctrace
