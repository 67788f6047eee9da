// host-memory-captured: a copy node holds the address of a stack, or of other pageable memory.
#include "analysis/findings/inquiry.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

void report(Inquiry& inquiry, const Executable& executable, const Node& node, Address address, bool reads) {
  const Process& process = inquiry.process;
  const auto stack = std::ranges::find_if(process.host.thread_stacks, [&](const auto& entry) {
    return number(address) - number(entry.second.first) < entry.second.second;
  });
  const bool on_stack = stack != process.host.thread_stacks.end();
  Finding* finding = inquiry.report(Severity::kWarning, node.params_set, on_stack ? "stack" : "");
  inquiry.blame(executable);
  if (finding == nullptr) return;
  finding->message =
      fmt::format("a copy node {} {}, and does so again at every replay", reads ? "reads" : "writes",
                  on_stack ? "the stack of " + thread_phrase(process, stack->first) : "pageable host memory");
  finding->note(fmt::format("{} in {} keeps the address {}, not the data", node_phrase(process, node),
                            graph_phrase(process, executable.graph), hex(address)));
  finding->note(on_stack ? "once that function has returned, other variables lie there"
                         : "once that memory is freed, other data lies there, and no CUDA call shows it");
  finding->help = uses_pytorch(process) ? "copy through a pinned tensor (pin_memory=True) that lives as long "
                                          "as the graph, or copy before the capture"
                                        : "copy through a cudaMallocHost buffer that lives as long as the "
                                          "graph, or pass the value as a kernel argument";
}

}  // namespace

void find_captured_host_memory(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  std::unordered_set<Address> pageable;
  for (const Change& change : process.host.changes) {
    if (const auto* memory = std::get_if<record::PageableMemory>(&change.record))
      pageable.insert(memory->address);
  }
  const auto is_pageable = [&](const CopyEnd& end, uint64_t sequence) {
    if (end.memory != MemoryType::kHost && !pageable.contains(end.address)) return false;
    const Allocation* allocation = process.memory.allocations.find(end.address, sequence);
    return allocation == nullptr || (allocation->freed && allocation->freed->sequence < sequence);
  };
  for (const auto& [id, executable] : process.built.executables) {
    executable.for_each_state(
        [&, &owner = executable](uint32_t /*slot*/, const NodeState& state, uint64_t /*until*/) {
          const auto* copy = state.node->as<CopyNode>();
          if (copy == nullptr || !state.enabled) return;
          for (const CopyEnd* end : {&copy->source, &copy->destination}) {
            if (is_pageable(*end, state.node->params_set.sequence))
              report(inquiry, owner, *state.node, end->address, end == &copy->source);
          }
        });
  }
}

}  // namespace ctrace
