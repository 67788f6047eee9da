#include "model/executable_editor.h"

#include <algorithm>

#include "model/graph_editor.h"

namespace ctrace {

namespace {

void refuse_deep_nesting(Process& process, const Layout& layout) {
  std::vector<unsigned> depths(layout.scopes.size());
  for (size_t scope = 1; scope < depths.size(); ++scope) {
    depths[scope] = depths[layout.slots[layout.scopes[scope].parent].scope] + 1;
    if (depths[scope] <= kDeepestNesting) continue;
    process.count(Counter::kUnmatchedIds);
    process.status.notices.push_back("graphs that are nested more than " + std::to_string(kDeepestNesting) +
                                     " deep are left out");
    return;
  }
}

}  // namespace

Executable* ExecutableEditor::find(ExecutableId id) {
  const auto found = process_.built.executables.find(id);
  return found == process_.built.executables.end() ? nullptr : &found->second;
}

uint32_t ExecutableEditor::slot_of(const Executable& executable, NodeId node) {
  const auto [entry, added] = slots_.try_emplace(executable.id);
  for (uint32_t slot = 0; added && slot < executable.layout.slots.size(); ++slot)
    entry->second[executable.layout.slots[slot].node->id] = slot;
  const auto found = entry->second.find(node);
  return found == entry->second.end() ? kNone : found->second;
}

bool ExecutableEditor::apply(const record::Instantiated& made, const Moment& moment) {
  Layout layout = freeze(process_.built.graphs, made.graph);
  refuse_deep_nesting(process_, layout);
  Instantiation& attempt = process_.built.instantiations.emplace_back(
      Instantiation{.moment = moment,
                    .graph = made.graph,
                    .executable = made.executable,
                    .flags = made.flags,
                    .code = made.code,
                    .result = made.result,
                    .error_node = layout.node_with_handle(made.error_node),
                    .refused = {}});
  if (made.code != DriverResult{}) {
    attempt.refused = std::move(layout);
    return true;
  }
  Executable& executable = process_.built.executables[made.executable];
  executable = {};
  executable.id = made.executable;
  executable.graph = made.graph;
  executable.flags = made.flags;
  executable.created = moment;
  executable.memory_taken = made.memory_taken;
  executable.layout = std::move(layout);
  slots_.erase(executable.id);
  for (uint32_t position = 0; const record::RunningNode& running : made.nodes) {
    // Without nesting, the driver lists the nodes in our order, and no index is needed.
    const bool in_step = position < executable.layout.slots.size() &&
                         executable.layout.slots[position].node->id == running.node;
    const uint32_t slot = in_step ? position : slot_of(executable, running.node);
    if (slot != kNone) executable.running.emplace_back(running.index, slot);
    ++position;
  }
  std::ranges::sort(executable.running);
  return process_.built.graphs.contains(made.graph) && executable.running.size() == made.nodes.size();
}

void ExecutableEditor::take_over(Executable& executable, uint32_t scope, const Layout& newer,
                                 const Moment& moment) {
  const auto pairs = pair_for_update(executable.layout, scope, newer);
  if (!pairs) return process_.count(Counter::kUnpairedUpdates);
  for (const auto& [slot, source] : *pairs) {
    const NodeState state = executable.state_at(slot, kAtTheEnd);
    const SharedNode& node = newer.slots[source].node;
    if (state.node != node)
      executable.changes[slot].push_back({.since = moment.sequence, .node = node, .enabled = state.enabled});
  }
}

bool ExecutableEditor::apply(const record::Updated& updated, const Moment& moment) {
  Layout layout = freeze(process_.built.graphs, updated.graph);
  Update& attempt = process_.built.updates.emplace_back(
      Update{.moment = moment,
             .executable = updated.executable,
             .graph = updated.graph,
             .code = updated.code,
             .result = updated.result,
             .error_node = layout.node_with_handle(updated.error_node),
             .error_from_node = layout.node_with_handle(updated.error_from_node),
             .refused = {}});
  if (updated.code != DriverResult{}) {
    attempt.refused = std::move(layout);
    return true;
  }
  Executable* executable = find(updated.executable);
  if (executable == nullptr) return false;
  executable->updated_from.emplace_back(moment.sequence, updated.graph);
  take_over(*executable, 0, layout, moment);
  return true;
}

bool ExecutableEditor::apply(const record::NodeParamsSet& set, const Moment& moment) {
  Executable* executable = find(set.executable);
  const uint32_t slot = executable == nullptr ? kNone : slot_of(*executable, set.node);
  if (slot == kNone) return false;
  const NodeState state = executable->state_at(slot, kAtTheEnd);
  auto node = std::make_shared<Node>(*state.node);
  node->params = params_after(*node, set);
  node->params_set = moment;
  executable->changes[slot].push_back({.since = moment.sequence, .node = node, .enabled = state.enabled});
  const std::vector<uint32_t>& bodies = executable->layout.slots[slot].bodies;
  if (const auto* child = node->as<ChildGraphNode>(); child != nullptr && !bodies.empty()) {
    take_over(*executable, bodies.front(), freeze(process_.built.graphs, child->source_graph), moment);
  }
  return true;
}

bool ExecutableEditor::apply(const record::NodeEnabled& switched, const Moment& moment) {
  Executable* executable = find(switched.executable);
  const uint32_t slot = executable == nullptr ? kNone : slot_of(*executable, switched.node);
  if (slot == kNone) return false;
  const SharedNode node = executable->state_at(slot, kAtTheEnd).node;
  executable->changes[slot].push_back({.since = moment.sequence, .node = node, .enabled = switched.enabled});
  return true;
}

bool ExecutableEditor::apply(const record::ExecutableDestroyed& destroyed, const Moment& moment) {
  Executable* executable = find(destroyed.executable);
  if (executable != nullptr) executable->destroyed = moment;
  slots_.erase(destroyed.executable);
  return executable != nullptr;
}

}  // namespace ctrace
