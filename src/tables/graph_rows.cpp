// Graphs, with their nodes, edges and arguments, and their captures and launches.
#include <cstring>

#include "analysis/naming.h"
#include "analysis/node_fields.h"
#include "model/short_name.h"
#include "recording/describe.h"
#include "tables/rows.h"

namespace ctrace {
namespace {

class NodeWriter {
 public:
  NodeWriter(const Process& part, const ProcessRows& rows) : part_(part), rows_(rows) {}

  void write(const Node& node) {
    // A child node's own copy of a graph uses the ids of the program's original nodes.
    if (node.id != node.made_as) return;
    nodes_.put(rows_.global_pid, node.id, graph_of(node.id), node_text(node.id), type_name(*node.params),
               node_label(part_, *node.params), unless_zero(node.created.origin));
    const auto* kernel = node.as<KernelNode>();
    if (kernel != nullptr) nodes_.put(kernel->grid, kernel->block, kernel->shared_memory);
    nodes_.add();
    for (const Dependency& dependency : node.dependencies) {
      const SharedNode* from = find_node(part_.built.graphs, dependency.node);
      edges_.add(rows_.global_pid, graph_of(node.id), from == nullptr ? dependency.node : (*from)->made_as,
                 node.id, name_of(dependency.type));
    }
    if (kernel != nullptr && kernel->arguments) write_arguments(node, kernel->function, *kernel->arguments);
  }

 private:
  void write_arguments(const Node& node, StringId function, const std::vector<Bytes>& arguments) {
    const auto [types, added] = parameter_types_.try_emplace(function);
    if (added) types->second = parameter_types(part_.strings.readable(function));
    for (size_t position = 0; position < arguments.size(); ++position) {
      const Bytes& bytes = arguments[position];
      const std::string_view type =
          types->second.size() == arguments.size() ? std::string_view(types->second[position]) : "";
      Address address{};
      if (bytes.data.size() == sizeof address) std::memcpy(&address, bytes.data.data(), sizeof address);
      const Allocation* allocation = part_.memory.allocations.find(address, node.params_set.sequence);
      arguments_.put(rows_.global_pid, node.id, position, type,
                     allocation != nullptr || type.ends_with('*') ? hex(address) : number_text(type, bytes),
                     bytes);
      if (allocation != nullptr)
        arguments_.put(number(address) - number(allocation->address), allocation->bytes,
                       unless_zero(allocation->allocated.origin));
      arguments_.add();
    }
  }

  const Process& part_;
  const ProcessRows& rows_;
  TableWriter nodes_{rows_.database, "nodes"};
  TableWriter edges_{rows_.database, "edges"};
  TableWriter arguments_{rows_.database, "arguments"};
  std::unordered_map<StringId, std::vector<std::string>> parameter_types_;
};

void write_captures(const Process& part, const ProcessRows& rows) {
  TableWriter captures(rows.database, "captures");
  const auto is_wanted = [&](const Moment& began) {
    return part.part.covers(began.correlation) && rows.is_asked(began.time, 0);
  };
  for (const Capture& capture : part.built.captures) {
    if (!is_wanted(capture.began)) continue;
    captures.add(rows.global_pid, capture.graph, rows.time_of(capture.began), rows.time_of(capture.ended),
                 part.built.graphs.at(capture.graph).nodes.size(), unless_zero(capture.began.origin),
                 only_if(capture.ended.has_value(), capture.result));
  }
  for (const Rebuild& rebuild : part.built.rebuilds) {
    if (!is_wanted(rebuild.began)) continue;
    captures.add(rows.global_pid, rebuild.graph, rows.time_of(rebuild.began), nullptr, rebuild.nodes,
                 unless_zero(rebuild.began.origin), DriverResult{});
  }
}

}  // namespace

void write_graphs(const Process& part, ProcessRows& rows) {
  if (!part.part.has_nodes) return;
  TableWriter graphs(rows.database, "graphs");
  NodeWriter nodes(part, rows);
  for (const auto& [id, graph] : part.built.graphs) {
    if (!part.part.covers(graph.created.correlation)) continue;
    graphs.add(rows.global_pid, id, graph_label(part, id), rows.time_of(graph.created),
               rows.time_of(graph.destroyed), graph.nodes.size(), unless_zero(graph.created.origin),
               unless_zero(graph.parent), unless_zero(graph.cloned_from));
    for (const SharedNode& node : graph.nodes) nodes.write(*node);
  }
  write_captures(part, rows);
  for (const auto& [id, executable] : part.built.executables) {
    rows.executables.try_emplace(id,
                                 ProcessRows::OfExecutable{.graph = executable.graph,
                                                           .created = rows.offset + executable.created.time,
                                                           .destroyed = rows.time_of(executable.destroyed),
                                                           .nodes = executable.layout.slots.size()});
  }
}

void write_launches(const Process& part, ProcessRows& rows) {
  constexpr auto kTimings = std::to_array<std::string_view>({"none", "whole", "by node", "end inferred"});
  if (!part.part.has_nodes) return;
  TableWriter launches(rows.database, "launches");
  TableWriter replays(rows.database, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE");
  for (const Launch& launch : part.device.launches) {
    const bool is_timed = launch.timing != Timing::kNothing;
    if (!rows.is_asked(launch.moment.time, 0)) continue;
    std::optional<GraphId> graph;
    if (const auto executable = rows.executables.find(launch.executable);
        executable != rows.executables.end()) {
      graph = executable->second.graph;
      executable->second.launches += launch.succeeded() ? 1 : 0;
      executable->second.samples += launch.timing == Timing::kByNode ? 1 : 0;
    }
    const Nanoseconds start = rows.offset + launch.start;
    launches.add(rows.global_pid, launch.moment.correlation, unless_zero(launch.executable), graph,
                 only_if(is_timed, start), only_if(is_timed, start + launch.duration),
                 kTimings.at(number(launch.timing)), only_if(is_timed, launch.device), launch.stream,
                 launch.code, launch.from_device.has_value());
    if (is_timed && launch.timing != Timing::kByNode)
      replays.add(start, start + launch.duration, launch.device, nullptr, launch.stream,
                  launch.moment.correlation, rows.global_pid, graph, launch.executable);
  }
}

}  // namespace ctrace
