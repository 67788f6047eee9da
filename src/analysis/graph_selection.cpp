#include "analysis/graph_selection.h"

#include <fmt/format.h>

#include <stdexcept>

#include "analysis/naming.h"

namespace ctrace {

std::vector<SelectedGraph> select_graphs(const Trace& trace, const std::string& selector) {
  constexpr size_t kMostListed = 12;
  std::vector<SelectedGraph> selected;
  std::string choices;
  size_t outermost = 0;
  const bool is_id = !selector.empty() && selector.find_first_not_of("0123456789:") == std::string::npos;
  for (uint32_t position = 0; const Process& process : trace.processes) {
    const uint32_t rank = process.identity.info.rank.value_or(position++);
    for (const auto& [id, graph] : process.built.graphs) {
      const std::string plain = std::to_string(number(id));
      const std::string qualified = fmt::format("{}:{}", rank, plain);
      const bool nested = graph.parent != NodeId{};
      if (is_id ? selector == plain || selector == qualified
                : !nested && contains_pattern(graph_label(process, id), selector))
        selected.push_back({.process = &process, .graph = id});
      if (!nested && outermost++ < kMostListed) {
        choices += fmt::format("{}{} = {}", choices.empty() ? "" : ", ",
                               trace.processes.size() == 1 ? plain : qualified, graph_label(process, id));
      }
    }
  }
  if (!selected.empty()) return selected;
  if (outermost == 0) throw std::runtime_error("the recording holds no graph");
  throw std::runtime_error(fmt::format("no graph matches {}; there are {}{}", selector, choices,
                                       outermost > kMostListed ? ", ..." : ""));
}

}  // namespace ctrace
