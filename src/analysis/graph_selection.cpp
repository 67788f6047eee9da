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
  for (uint32_t position = 0; const Process& process : trace.processes) {
    const uint32_t rank = process.info.rank.value_or(position++);
    for (const auto& [id, graph] : process.graphs) {
      const std::string plain = std::to_string(number(id));
      const std::string qualified = fmt::format("{}:{}", rank, plain);
      const bool nested = graph.parent != NodeId{};
      if (selector.empty() ? !nested : selector == plain || selector == qualified)
        selected.push_back({.process = &process, .graph = id});
      if (!nested && outermost++ < kMostListed) {
        choices += fmt::format("{}{} ({})", choices.empty() ? "" : ", ",
                               trace.processes.size() == 1 ? plain : qualified,
                               count_text(graph.nodes.size(), "node"));
      }
    }
  }
  if (!selected.empty()) return selected;
  if (outermost == 0) throw std::runtime_error("the recording holds no graph");
  throw std::runtime_error(fmt::format("no graph matches {}; there are {}{}", selector, choices,
                                       outermost > kMostListed ? ", ..." : ""));
}

}  // namespace ctrace
