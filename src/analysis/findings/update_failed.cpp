// update-failed: how a newer graph differs from the executable that refused it.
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
      "keep an executable for each variant, and update only between graphs of the same variant";
  switch (result ? number(*result) : 0) {
    case 2:
      return {"its nodes or edges differ",
              "capture the same nodes in the same order each time, and switch off the spare ones with "
              "cudaGraphNodeSetEnabled; or keep an executable for each shape"};
    case 3:
      return {"a node has another type",
              "do that step in the same way each time, or keep an executable for each way"};
    case 4:
    case 7:
      return {"a kernel was changed in a way that an update cannot follow", kKeepOneEach};
    case 5:
      return {"a parameter differs that an update cannot change",
              "keep that parameter fixed (a copy's kind of memory and its device are such), or keep an "
              "executable for each value"};
    case 8:
      return {"a kernel's launch attributes differ", kKeepOneEach};
    default:
      return {"the driver refused it",
              "check that both handles are live, and that the graph holds no node that cannot be updated"};
  }
}

void add_difference(Finding& finding, const Process& process, const Executable& executable,
                    const Update& update) {
  for (const GraphId id : {executable.graph, update.graph}) {
    const auto graph = process.built.graphs.find(id);
    if (graph != process.built.graphs.end() && graph->second.nodes_left_out != 0)
      return finding.note("the graphs were not compared, for lack of memory; raise --max-memory");
  }
  const Layout older = executable.layout_at(update.moment.sequence);
  const GraphView before{process, older};
  const GraphView after{process, update.refused};
  GraphDiff diff = diff_graphs(before, after, Addresses::kIgnored);
  // An update takes most changed parameters in its stride, so only the node that the driver names counts.
  std::erase_if(diff.changed, [&](const GraphDiff::Changed& change) {
    return update.error_node != NodeId{} && after.node(change.after).id != update.error_node;
  });
  const std::vector<std::string> lines = difference_lines(before, after, diff, 1);
  if (!lines.empty()) return finding.note("first difference: " + lines.front());
  if (const SharedNode* node = find_node(process.built.graphs, update.error_node))
    finding.note("the driver names " + node_phrase(process, **node));
  if (!pair_for_update(older, 0, update.refused))
    finding.note(
        "the graphs are alike, but their nodes or edges were added in another order, which an update goes "
        "by");
}

}  // namespace

void find_failed_updates(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  std::unordered_map<GraphId, const Instantiation*> last_instantiation;
  for (const Instantiation& attempt : process.built.instantiations)
    last_instantiation[attempt.graph] = &attempt;
  std::map<Finding*, std::pair<uint64_t, Nanoseconds>> rebuilds;

  for (const Update& update : process.built.updates) {
    const Failure* failure = inquiry.open_failure(update.moment);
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
    finding->message = fmt::format("an executable cannot be updated from {}: {}",
                                   graph_phrase(process, update.graph), meaning.words);
    if (update.result) finding->note("result: " + result);
    if (const Executable* executable = process.executable(update.executable);
        executable != nullptr && update.graph != GraphId{}) {
      add_difference(*finding, process, *executable, update);
      const Launch* next = process.first_launch(*executable, update.moment.sequence);
      if (next != nullptr &&
          executable->update_at(next->moment.sequence) == executable->update_at(update.moment.sequence))
        finding->note("the executable was launched again, and ran the old work");
    }
    finding->help = std::string(meaning.help) +
                    ". If the program means to try and then rebuild, use --ignore update-failed";
  }
  for (const auto& [finding, rebuilt] : rebuilds) {
    if (rebuilt.first != 0)
      finding->note(fmt::format("{} instead took {}", count_text(rebuilt.first, "instantiation"),
                                duration_text(rebuilt.second)));
  }
}

}  // namespace ctrace
