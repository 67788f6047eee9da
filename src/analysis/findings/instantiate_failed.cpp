// instantiate-failed: why the driver rejected a graph, inferred from the graph if the call does not say.
#include "analysis/findings/inquiry.h"

#include <set>

#include "recording/describe.h"

namespace ctrace {
namespace {

struct Reason {
  std::string_view result;  // as cuGraphInstantiateWithParams would name it
  std::string words;
  std::vector<std::string> evidence;
  std::string help;
};

bool is_for_device(const Instantiation& attempt) {
  return (number(attempt.flags) & number(InstantiateFlags::kDeviceLaunch)) != 0;
}

std::optional<Reason> find_cycle(const Process& process, const Instantiation& attempt) {
  constexpr size_t kMostListed = 8;
  const Layout& layout = attempt.refused;
  const Precedence precedence = precedence_of(layout);
  std::vector<bool> stuck(layout.slots.size(), true);
  for (const uint32_t slot : precedence.order) stuck[slot] = false;
  auto slot = static_cast<uint32_t>(std::find(stuck.begin(), stuck.end(), true) - stuck.begin());
  if (slot == stuck.size()) return std::nullopt;
  // Every stuck node waits for another stuck node, so following dependencies must reach a cycle.
  std::vector<uint32_t> path;
  for (std::vector<bool> seen(stuck.size()); !seen[slot];) {
    seen[slot] = true;
    path.push_back(slot);
    slot = std::ranges::find_if(precedence.before[slot], [&](const Precedence::Edge& edge) {
             return stuck[edge.slot];
           })->slot;
  }
  path.erase(path.begin(), std::ranges::find(path, slot));
  std::reverse(path.begin() + 1, path.end());
  Reason reason{"INVALID_STRUCTURE",
                fmt::format("it has a cycle of {}", count_text(path.size(), "node")),
                {},
                "remove one of the edges between these nodes"};
  std::set<NodeId> members;
  for (const uint32_t member : path) {
    members.insert(layout.slots[member].node->made_as);
    if (members.size() <= kMostListed)
      reason.evidence.push_back((member == slot ? "the cycle: " : "  then ") +
                                node_phrase(process, *layout.slots[member].node));
  }
  reason.evidence.push_back(fmt::format("  {}then back to {}",
                                        path.size() > kMostListed ? "then more nodes, and " : "",
                                        node_id_phrase(layout.slots[slot].node->made_as)));
  for (const Change& change : std::views::reverse(process.host.changes)) {
    const auto* edges = std::get_if<record::EdgesChanged>(&change.record);
    if (edges == nullptr || !edges->added || change.moment.sequence > attempt.moment.sequence) continue;
    for (const record::Edge& edge : edges->edges) {
      if (!members.contains(edge.to) || !members.contains(edge.from.node)) continue;
      reason.evidence.push_back(fmt::format("the last of these edges, from {} to {}, was added{}",
                                            node_id_phrase(edge.from.node), node_id_phrase(edge.to),
                                            at_place(process, change.moment)));
      return reason;
    }
  }
  return reason;
}

std::optional<Reason> find_forbidden_node(const Process& process, const Instantiation& attempt) {
  const Layout& layout = attempt.refused;
  for (uint32_t slot = 0; slot < layout.slots.size(); ++slot) {
    const Node& node = *layout.slots[slot].node;
    const uint32_t conditional = layout.conditional_around(slot);
    if (node.is_timed() || node.as<ChildGraphNode>() != nullptr || node.as<EmptyNode>() != nullptr ||
        node.as<UnknownNode>() != nullptr)
      continue;
    if (conditional != kNone && node.as<ConditionalNode>() == nullptr) {
      return Reason{
          "NODE_OPERATION_NOT_SUPPORTED",
          fmt::format("the body of a conditional node cannot contain {} nodes", type_name(*node.params)),
          {"not allowed: " + node_phrase(process, node),
           "it is in the body of " + node_phrase(process, *layout.slots[conditional].node)},
          "move that node before or after the conditional node. A body can contain only kernel, memcpy, "
          "memset, empty, child graph and conditional nodes"};
    }
    if (is_for_device(attempt)) {
      return Reason{"NODE_OPERATION_NOT_SUPPORTED",
                    fmt::format("a graph for device launch cannot contain {} nodes", type_name(*node.params)),
                    {"not allowed: " + node_phrase(process, node)},
                    "remove that node, or instantiate without the device-launch flag. A graph for device "
                    "launch can contain only kernel, memcpy, memset and child graph nodes"};
    }
  }
  return std::nullopt;
}

Address context_of(const Node& node) {
  return std::visit(
      [](const auto& params) {
        if constexpr (requires { params.context; }) return params.context;
        return Address{};
      },
      *node.params);
}

std::optional<Reason> find_second_context(const Process& process, const Instantiation& attempt) {
  const Layout& layout = attempt.refused;
  std::map<uint32_t, const Node*> first;  // by outermost conditional node
  for (uint32_t slot = 0; slot < layout.slots.size(); ++slot) {
    const Node& node = *layout.slots[slot].node;
    const uint32_t around = layout.conditional_around(slot);
    if (context_of(node) == Address{} || (around == kNone && !is_for_device(attempt))) continue;
    const Node& other =
        *first.try_emplace(around, around == kNone ? &node : layout.slots[around].node.get()).first->second;
    if (context_of(other) == context_of(node)) continue;
    const auto line = [&](const Node& one) {
      return fmt::format("{} is in context {}", node_phrase(process, one), hex(context_of(one)));
    };
    return Reason{"MULTIPLE_CTXS_NOT_SUPPORTED",
                  fmt::format("the nodes of {} must all be in the same context",
                              around == kNone ? "a graph for device launch" : "a conditional node's body"),
                  {line(other), line(node)},
                  "create all these nodes with the same device and context current, or split the graph"};
  }
  return std::nullopt;
}

std::optional<Reason> find_unused_handle(const Process& process, const Instantiation& attempt) {
  std::set<uint64_t> used;
  for (const Layout::Slot& slot : attempt.refused.slots) {
    if (const auto* conditional = slot.node->as<ConditionalNode>()) used.insert(conditional->handle);
  }
  for (const Layout::Scope& scope : attempt.refused.scopes) {
    const auto graph = process.built.graphs.find(scope.graph);
    if (graph == process.built.graphs.end()) continue;
    for (const record::ConditionalHandleCreated& handle : graph->second.conditional_handles) {
      if (used.contains(handle.handle) || handle.stamp.sequence > attempt.moment.sequence) continue;
      return Reason{"CONDITIONAL_HANDLE_UNUSED",
                    "one of its conditional handles is not used by any node",
                    {"that handle was created" + at_place(process, {handle.stamp})},
                    "add a conditional node that uses the handle, or do not create the handle"};
    }
  }
  return std::nullopt;
}

std::optional<Reason> find_other_executable(const Process& process, const Instantiation& attempt) {
  const auto exclusive = std::ranges::find_if(attempt.refused.slots, [](const Layout::Slot& slot) {
    return slot.node->as<ConditionalNode>() != nullptr || slot.node->as<AllocationNode>() != nullptr ||
           slot.node->as<FreeNode>() != nullptr;
  });
  if (exclusive == attempt.refused.slots.end()) return std::nullopt;
  for (const auto& [id, other] : process.built.executables) {
    if (other.graph != attempt.graph || !other.is_live_at(attempt.moment.sequence)) continue;
    return Reason{"",
                  fmt::format("a graph with {} nodes can have only one executable graph at a time",
                              type_name(*exclusive->node->params)),
                  {"the existing executable was instantiated" + at_place(process, other.created),
                   "the graph contains " + node_phrase(process, *exclusive->node)},
                  "reuse the existing executable, destroy it first, or build a second graph"};
  }
  return std::nullopt;
}

Reason reason_for(const Process& process, const Instantiation& attempt) {
  if (attempt.graph == GraphId{})
    return {"",
            "the handle does not refer to a live graph",
            {},
            "check the call that should have created the graph, and that the graph has not been destroyed"};
  const auto graph = process.built.graphs.find(attempt.graph);
  if (const SharedNode* owner = graph == process.built.graphs.end()
                                    ? nullptr
                                    : find_node(process.built.graphs, graph->second.parent))
    return {"", "it is nested in " + node_phrase(process, **owner), {}, "instantiate the outermost graph"};
  for (const auto find :
       {find_cycle, find_forbidden_node, find_second_context, find_unused_handle, find_other_executable}) {
    std::optional<Reason> reason = find(process, attempt);
    if (reason && (!attempt.result || name_of(*attempt.result).ends_with(reason->result) ||
                   number(*attempt.result) == 1))
      return *reason;
  }
  return {"",
          "its nodes and edges do not show why",
          {},
          "check the driver's message and the instantiation flags. cudaGraphInstantiateWithParams can also "
          "name the node at fault"};
}

}  // namespace

void find_failed_instantiations(Inquiry& inquiry) {
  const Process& process = inquiry.process;

  for (const Instantiation& attempt : process.built.instantiations) {
    const Failure* failure = inquiry.unexplained_failure(attempt.moment);
    if (failure == nullptr || is_sticky(failure->result)) continue;
    const auto next_capture =
        std::ranges::upper_bound(process.built.captures, attempt.moment.sequence, {},
                                 [](const Capture& capture) { return capture.began.sequence; });
    if (attempt.graph == GraphId{} && next_capture != process.built.captures.begin() &&
        std::prev(next_capture)->result != DriverResult{}) {
      inquiry.explain(*failure);  // that capture returned no graph
      continue;
    }
    Finding* finding = inquiry.report(Severity::kError, *failure,
                                      failure->reason + (attempt.result ? name_of(*attempt.result) : ""));
    if (finding == nullptr) continue;
    const Reason reason = reason_for(process, attempt);
    finding->message = fmt::format(
        "{} cannot be instantiated: {}",
        attempt.graph == GraphId{} ? "a graph" : graph_phrase(process, attempt.graph), reason.words);
    if (attempt.result) {
      finding->note("result: " + name_of(*attempt.result));
    } else if (!reason.result.empty()) {
      finding->note(
          fmt::format("result: CUDA_GRAPH_INSTANTIATE_{} (inferred from the graph)", reason.result));
    }
    if (attempt.flags != InstantiateFlags{}) finding->note("flags: " + name_of(attempt.flags));
    if (const SharedNode* node = find_node(process.built.graphs, attempt.error_node))
      finding->note("the driver reports the error at " + node_phrase(process, **node));
    for (const std::string& line : reason.evidence) finding->note(line);
    finding->help = reason.help;
  }
}

}  // namespace ctrace
