#include "analysis/naming.h"

#include <fmt/format.h>

#include "analysis/units.h"
#include "model/overloaded.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

std::string_view condition_word(ConditionalType type) {
  switch (type) {
    case ConditionalType::kIf:
      return "if";
    case ConditionalType::kWhile:
      return "while";
    case ConditionalType::kSwitch:
      return "switch";
  }
  return "conditional";
}

}  // namespace

std::string graph_label(const Process& process, GraphId graph) {
  const auto found = process.built.graphs.find(graph);
  return found == process.built.graphs.end() || found->second.label.empty()
             ? fmt::format("graph {}", number(graph))
             : found->second.label;
}

std::string ranges_text(const Process& process, const Origin& origin) {
  std::string text;
  for (const uint32_t path : origin.ranges)
    text.append(text.empty() ? "" : " / ").append(process.range_name(path));
  return text;
}

std::string module_text(const Process& process, const Origin& origin) {
  const std::string& path = process.module_path(origin);
  if (origin.phase != Phase::kBackward && origin.phase != Phase::kOptimizer) return path;
  return path + (path.empty() ? "" : ", ") + std::string(name_of(origin.phase));
}

std::string node_label(const Process& process, const NodeParams& params) {
  return std::visit(
      Overloaded{[&](const KernelNode& kernel) { return process.strings.short_name(kernel.function); },
                 [](const CopyNode& copy) {
                   return "memcpy " + size_text(copy.width_bytes * copy.height * copy.depth);
                 },
                 [](const MemsetNode& memset) {
                   return "memset " + size_text(memset.width * memset.element_size * memset.height);
                 },
                 [](const AllocationNode& allocation) { return "allocation " + size_text(allocation.bytes); },
                 [](const ConditionalNode& conditional) {
                   return std::string(condition_word(conditional.condition));
                 },
                 [](const auto& other) { return std::string(other.kName); }},
      params);
}

std::string work_label(const Process& process, const Work& work) {
  if (work.kind == WorkKind::kKernel) return process.strings.short_name(process.shape_of(work).name);
  const std::string destination = name_of(CopyMemory{work.destination});
  if (work.kind == WorkKind::kMemset) return fmt::format("Memset ({})", destination);
  return fmt::format("Memcpy {} ({} -> {})", name_of(CopyKind{work.copy_kind}),
                     name_of(CopyMemory{work.source}), destination);
}

std::string place_in(const Allocation& allocation, Address address) {
  return fmt::format("{} allocation {} + {}", name_of(allocation.kind), allocation.id,
                     number(address) - number(allocation.address));
}

std::string at_place(const Process& process, const Moment& moment) {
  const std::string& text = process.origin(moment.origin).text;
  return text.empty() ? "" : " at " + text;
}

std::string node_id_phrase(NodeId node) {
  return fmt::format("node {} of graph {}", index_of(node), number(graph_of(node)));
}

std::string node_phrase(const Process& process, const Node& node) {
  const Origin& origin = process.origin(node.created.origin);
  const std::string module = module_text(process, origin);
  return fmt::format("{} ({}){}{}", node_id_phrase(node.made_as), node_label(process, *node.params),
                     origin.text.empty() ? "" : " from " + origin.text,
                     module.empty() ? "" : " [" + module + "]");
}

std::string graph_phrase(const Process& process, GraphId graph) {
  const auto found = process.built.graphs.find(graph);
  const std::optional<Frame>& frame =
      process.origin(found == process.built.graphs.end() ? OriginId{} : found->second.created.origin).frame;
  return fmt::format("graph {}{}", number(graph), frame ? " (created at " + frame->place() + ")" : "");
}

std::string thread_name(const Process& process, ThreadId thread) {
  const ThreadId main{process.identity.info.pid};
  if (thread == main) return "main";
  const auto name_of_thread = [&](ThreadId id) {
    return process.host.threads.contains(id) ? process.host.threads.at(id) : "";
  };
  // A thread that was never named inherits the main thread's name.
  const std::string name = name_of_thread(thread);
  return name.empty() || name == name_of_thread(main) ? std::to_string(number(thread)) : name;
}

std::string thread_phrase(const Process& process, ThreadId thread) {
  if (number(thread) == process.identity.info.pid) return "the main thread";
  const std::string name = thread_name(process, thread);
  return name == std::to_string(number(thread)) ? "thread " + name : "thread \"" + name + "\"";
}

std::string stream_phrase(Address stream) {
  if (stream == kPerThreadStream) return "the thread's default stream";
  return stream == Address{} || stream == kLegacyStream ? "the default stream" : "stream " + hex(stream);
}

std::string call_name(const Process& process, const Moment& moment) {
  const Call* call = process.call(moment.correlation);
  return call == nullptr ? "a call" : process.strings.raw(call->name);
}

}  // namespace ctrace
