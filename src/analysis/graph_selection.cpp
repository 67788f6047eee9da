#include "analysis/graph_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/naming.h"

namespace ctrace {

namespace {

uint32_t rank_or_position(const Trace& trace, const Process& process) {
  return process.identity.info.rank.value_or(static_cast<uint32_t>(&process - trace.processes.data()));
}

}  // namespace

bool shares_its_rank(const Trace& trace, const Process& process) {
  return std::ranges::any_of(trace.processes, [&](const Process& other) {
    return rank_or_position(trace, other) == rank_or_position(trace, process) && &other != &process &&
           !other.is_same_process_as(process);
  });
}

std::vector<SelectedGraph> select_graphs(const Trace& trace, const std::string& selector) {
  constexpr size_t kMostListed = 12;
  std::vector<SelectedGraph> selected;
  std::string choices;
  size_t outermost = 0;
  const bool is_id =
      !selector.empty() &&
      selector.find_first_not_of(selector.find(':') == std::string::npos ? "0123456789" : "0123456789:.") ==
          std::string::npos;
  for (const Process& process : trace.processes) {
    const uint32_t rank = rank_or_position(trace, process);
    for (const auto& [id, graph] : process.built.graphs) {
      const std::string plain = std::to_string(number(id));
      const std::string qualified = fmt::format("{}:{}", rank, plain);
      const std::string exact = fmt::format("{}.{}:{}", rank, process.identity.info.pid, plain);
      const bool nested = graph.parent != NodeId{};
      if (is_id ? selector == plain || selector == qualified || selector == exact
                : !nested && (contains_pattern(graph_label(process, id), selector) ||
                              contains_pattern(graph.plain_label, selector)))
        selected.push_back({.process = &process, .graph = id});
      if (!nested && outermost++ < kMostListed) {
        const std::string& unique = shares_its_rank(trace, process) ? exact : qualified;
        choices += fmt::format("{}{} = {}", choices.empty() ? "" : ", ",
                               trace.processes.size() == 1 ? plain : unique, graph_label(process, id));
      }
    }
  }
  if (!selected.empty()) return selected;
  if (outermost == 0) throw std::runtime_error("the recording contains no CUDA graphs");
  throw std::runtime_error(fmt::format("no graph matches \"{}\"; the graphs are: {}{}", selector, choices,
                                       outermost > kMostListed ? ", ..." : ""));
}

}  // namespace ctrace
