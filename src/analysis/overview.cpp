#include "analysis/overview.h"

#include <algorithm>

namespace ctrace {
namespace {

void add_graphs(const Process& process, std::span<const Subject> executables, Overview::Totals& totals) {
  const Part& part = process.part;
  totals.graphs += process.graph_count();
  for (const auto& [id, graph] : process.built.graphs)
    totals.nodes += part.covers(graph.created.correlation) ? graph.nodes.size() : 0;
  for (const Rebuild& rebuild : process.built.rebuilds)
    totals.nodes += part.covers(rebuild.began.correlation) ? rebuild.nodes : 0;
  for (const Subject& subject : executables)
    totals.executables += part.covers(subject.executable->created.correlation) ? 1 : 0;
  for (const Launch& launch : process.device.launches) {
    totals.launches += launch.succeeded() ? 1 : 0;
    totals.by_node += launch.timing == Timing::kByNode ? 1 : 0;
  }
}

}  // namespace

void Overview::add(const Process& part, const Process& owner) {
  if (part.part.has_nodes) {
    const std::vector<Subject> executables = executables_of(part);
    add_graphs(part, executables, totals);
    groups.add(executables, &owner);
  }
  totals.in_parts += part.part.is_outline() ? 1 : 0;
  if (!part.part.has_timeline) return;
  totals.eager += static_cast<uint64_t>(std::ranges::count(part.device.work, false, &Work::replayed));
  totals.untimed += part.device.untimed_work.size();
  const Steps steps(part, "");
  coverage += GraphCoverage(steps, kinds_of(steps));
}

void Overview::add(Overview later) {
  for (uint64_t Totals::* count : {&Totals::graphs, &Totals::nodes, &Totals::executables, &Totals::launches,
                                   &Totals::by_node, &Totals::eager, &Totals::untimed, &Totals::in_parts})
    totals.*count += later.totals.*count;
  coverage += later.coverage;
  groups.add(std::move(later.groups));
}

Overview overview_of(const Trace& trace) {
  Overview overview;
  for (const Process& process : trace.processes) overview.add(process, process);
  return overview;
}

}  // namespace ctrace
