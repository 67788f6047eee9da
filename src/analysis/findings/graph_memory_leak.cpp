// graph-memory-leak: graph allocations that outlive their executable, and are never freed.
#include "analysis/findings/inquiry.h"

namespace ctrace {

void find_graph_memory_leaks(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  std::map<Finding*, uint64_t> bytes;
  for (const GraphMemoryUse& use : process.memory.graph_memory) {
    const Executable& executable = *process.executable(process.device.launches[use.launch].executable);
    const SharedNode* node = find_node(process.built.graphs, use.node);
    if (use.released || !executable.destroyed || node == nullptr) continue;
    // PyTorch's cudaMallocAsync backend does this on purpose, for tensors and workspaces that outlive the
    // graph.
    if (process.origin((*node)->created.origin).phase != Phase::kUnknown) continue;
    Finding* finding = inquiry.report(Severity::kWarning, (*node)->created);
    bytes[&inquiry.last_reported()] += use.bytes;
    if (finding == nullptr) continue;
    finding->note(fmt::format("{} allocated it in the last launch of {}", node_phrase(process, **node),
                              graph_phrase(process, executable.graph)));
    finding->note(fmt::format("the executable graph was destroyed{}, but that does not free the memory",
                              at_place(process, *executable.destroyed)));
    const bool frees_itself = executable.has(InstantiateFlags::kAutoFreeOnLaunch);
    if (frees_itself)
      finding->note(
          "cudaGraphInstantiateFlagAutoFreeOnLaunch frees only the previous launch's memory, so the last "
          "launch's is never freed");
    finding->help =
        "call cudaFree or cudaFreeAsync on the allocation after the last launch, or free it inside the graph";
  }
  for (const auto& [finding, total] : bytes)
    finding->message = size_text(total) + " of graph memory allocated here was never freed";
}

}  // namespace ctrace
