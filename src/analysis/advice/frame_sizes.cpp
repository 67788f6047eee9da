// A step's real size, from the variables of the Python frames that launch its graphs.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/advice/batch_sizes.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

// An integer, or one dimension of a shape.
struct SizeCandidate {
  StringId function{};
  StringId file{};
  uint32_t line = 0;
  StringId name{};
  bool is_shape = false;
  size_t dimension = 0;
  auto operator<=>(const SizeCandidate&) const = default;

  [[nodiscard]] std::string text(const Process& process) const {
    const std::string& variable = process.strings.raw(name);
    if (!is_shape) return variable;
    return dimension == 0 ? fmt::format("len({})", variable)
                          : fmt::format("{}.shape[{}]", variable, dimension);
  }
};

struct GraphStep {
  const Step* step;
  uint64_t size;  // of its graphs
};

struct CandidateValues {
  std::unordered_map<const Step*, uint64_t> by_step;
  std::set<uint64_t> graphs;
  std::set<uint64_t> padded;  // the values that are no graph's size
  bool fits = true;           // each value rounds up to the graph that was launched
};

std::unordered_map<Correlation, GraphStep> steps_by_launch(const Advisor& advisor, const BatchSizes& sizes) {
  std::unordered_map<Correlation, GraphStep> steps;
  for (const auto& [size, kind] : sizes.graphs) {
    for (const Step* step : kind->steps) {
      for (const GpuRequest& request : advisor.steps.requests_of(*step)) {
        if (request.launch != nullptr) steps[request.launch->moment.correlation] = {step, size};
      }
    }
  }
  return steps;
}

std::map<SizeCandidate, CandidateValues> candidates_in_frames(const Advisor& advisor,
                                                              const BatchSizes& sizes) {
  const Process& process = advisor.process;
  const std::unordered_map<Correlation, GraphStep> steps = steps_by_launch(advisor, sizes);
  std::map<SizeCandidate, CandidateValues> candidates;
  for (const record::LaunchVariables& sample : process.evidence.all<record::LaunchVariables>()) {
    const auto in = steps.find(sample.stamp.correlation);
    const auto stack = process.source.stacks.python.find(sample.python_stack);
    if (in == steps.end() || stack == process.source.stacks.python.end()) continue;
    for (const record::Variable& variable : sample.variables) {
      if (variable.depth >= stack->second.size()) continue;
      for (size_t dimension = 0; dimension < variable.values.size(); ++dimension) {
        const record::PythonFrame& frame = stack->second[variable.depth];
        CandidateValues& values =
            candidates[{frame.function, frame.file, frame.line, variable.name, variable.is_shape, dimension}];
        const auto value = static_cast<uint64_t>(variable.values[dimension]);
        const auto graph = sizes.graphs.lower_bound(value);
        values.fits &= value != 0 && graph != sizes.graphs.end() && graph->first == in->second.size;
        values.by_step[in->second.step] = value;
        values.graphs.insert(in->second.size);
        if (value != in->second.size) values.padded.insert(value);
      }
    }
  }
  return candidates;
}

}  // namespace

void read_sizes_from_frames(const Advisor& advisor, BatchSizes& sizes) {
  if (sizes.graphs.empty() || advisor.process.evidence.all<record::LaunchVariables>().empty()) return;
  constexpr size_t kFewestSteps = 10;
  const std::map<SizeCandidate, CandidateValues> all = candidates_in_frames(advisor, sizes);
  // Any constant fits a single graph.
  const auto merit = [](const auto& entry) {
    const CandidateValues& values = entry.second;
    return values.fits && values.graphs.size() > 1 && values.by_step.size() >= kFewestSteps
               ? values.padded.size()
               : 0;
  };
  const auto best = std::ranges::max_element(all, {}, merit);
  if (best == all.end() || merit(*best) == 0) return;
  const auto& [candidate, values] = *best;
  // The copies give the size of every step, while the frames are read in only some steps.
  const bool agrees_with_copies = std::ranges::all_of(values.by_step, [&](const auto& one) {
    const auto inferred = sizes.real.find(one.first);
    return inferred != sizes.real.end() && inferred->second == one.second;
  });
  sizes.basis = fmt::format("a step's size is {} in {}, as read from the Python frames of {}",
                            candidate.text(advisor.process), advisor.process.strings.raw(candidate.function),
                            count_text(values.by_step.size(), "step"));
  if (!agrees_with_copies) sizes.real = values.by_step;
}

}  // namespace ctrace
