// update-failed: how a newer graph differs from the executable that could not be updated from it.
#include "analysis/findings/inquiry.h"
#include "analysis/graph_diff.h"

namespace ctrace {
namespace {

struct Meaning {
  std::string_view words;
  std::string_view help;
};

Meaning meaning_of(std::optional<UpdateResult> result) {
  constexpr std::string_view kKeepOneEach =
      "keep one executable for each variant of the graph, and update only between graphs of the same variant";
  switch (result ? number(*result) : 0) {
    case 2:
      return {"its nodes or edges differ",
              "capture the same nodes in the same order each time, and disable the unneeded ones with "
              "cudaGraphNodeSetEnabled; or keep one executable for each graph topology"};
    case 3:
      return {
          "a node's type changed",
          "use the same kind of operation for that node each time, or keep one executable for each variant"};
    case 4:
    case 7:
      return {"a kernel changed in a way that updates do not support", kKeepOneEach};
    case 5:
      return {"it changes a parameter that cannot be updated",
              "keep that parameter fixed (for example, a copy's memory type and device cannot change), or "
              "keep one executable for each value"};
    case 8:
      return {"a kernel's launch attributes differ", kKeepOneEach};
    default:
      return {"the driver rejected the update",
              "check that neither the graph nor the executable has been destroyed, and that all the graph's "
              "nodes support updates"};
  }
}

void add_difference(Finding& finding, const Process& process, const Executable& executable,
                    const Update& update) {
  for (const GraphId id : {executable.graph, update.graph}) {
    const auto graph = process.built.graphs.find(id);
    if (graph != process.built.graphs.end() && graph->second.nodes_left_out != 0)
      return finding.note(
          "the two graphs were not compared because they did not fit within --max-memory; raise it to see "
          "the difference");
  }
  const Layout older = executable.layout_at(update.moment.sequence);
  const GraphView before{process, older};
  const GraphView after{process, update.refused};
  GraphDiff diff = diff_graphs(before, after, Addresses::kIgnored);
  // An update accepts most parameter changes, so only the node that the driver names counts.
  std::erase_if(diff.changed, [&](const GraphDiff::Changed& change) {
    return update.error_node != NodeId{} && after.node(change.after).id != update.error_node;
  });
  const std::vector<std::string> lines = difference_lines(before, after, diff, 1);
  if (!lines.empty()) return finding.note("first difference: " + lines.front());
  if (const SharedNode* node = find_node(process.built.graphs, update.error_node))
    finding.note("the driver reports the error at " + node_phrase(process, **node));
  if (!pair_for_update(older, 0, update.refused))
    finding.note(
        "the graphs look the same, but their nodes or edges were added in a different order, and an update "
        "matches them by order");
}

}  // namespace

void find_failed_updates(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  std::unordered_map<GraphId, const Instantiation*> last_instantiation;
  for (const Instantiation& attempt : process.built.instantiations)
    last_instantiation[attempt.graph] = &attempt;
  std::map<Finding*, std::pair<uint64_t, Nanoseconds>> rebuilds;

  for (const Update& update : process.built.updates) {
    const Failure* failure = inquiry.unexplained_failure(update.moment);
    if (failure == nullptr || is_sticky(failure->result)) continue;
    const std::string result = update.result ? name_of(*update.result) : "";
    Finding* finding = inquiry.report(Severity::kWarning, *failure, result);
    auto& [count, time] = rebuilds[&inquiry.last_reported()];
    if (const Instantiation* rebuild = last_instantiation[update.graph];
        rebuild != nullptr && rebuild->moment.sequence > update.moment.sequence) {
      const Call* call = process.call(rebuild->moment.correlation);
      ++count;
      time += call == nullptr ? 0 : call->net_duration();
    }
    if (finding == nullptr) continue;
    const Meaning meaning = meaning_of(update.result);
    finding->message = fmt::format("an executable graph cannot be updated from {}: {}",
                                   graph_phrase(process, update.graph), meaning.words);
    if (update.result) finding->note("result: " + result);
    if (const Executable* executable = process.executable(update.executable);
        executable != nullptr && update.graph != GraphId{}) {
      add_difference(*finding, process, *executable, update);
      const Launch* next = process.first_launch(*executable, update.moment.sequence);
      if (next != nullptr &&
          executable->update_at(next->moment.sequence) == executable->update_at(update.moment.sequence))
        finding->note("the executable was launched again without the update, so it ran the old graph");
    }
    finding->help =
        std::string(meaning.help) +
        ". If the program tries the update on purpose and rebuilds when it fails, use --ignore update-failed";
  }
  for (const auto& [finding, rebuilt] : rebuilds) {
    if (rebuilt.first != 0)
      finding->note(fmt::format("the program fell back to {}, which took {}",
                                count_text(rebuilt.first, "instantiation"), duration_text(rebuilt.second)));
  }
}

}  // namespace ctrace
