// host-memory-captured: a launched copy node holds the address of a variable or heap block that is gone.
#include "analysis/findings/inquiry.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

using GoneMemory = Noted<record::HostMemoryGone>;

void report(Inquiry& inquiry, const LaunchedNode& launched, const GoneMemory& gone, bool reads) {
  const Process& process = inquiry.process;
  const Node& node = launched.node();
  Finding* finding = inquiry.report(Severity::kWarning, node.params_set, gone.was_on_stack ? "stack" : "");
  inquiry.blame(launched.executable);
  if (finding == nullptr) return;
  finding->message = fmt::format(
      "a memcpy node {} {} before the graph was launched", reads ? "reads" : "writes",
      gone.was_on_stack ? "a local variable whose function returned" : "host memory that was freed");
  finding->note(
      fmt::format("{} stores the address {}, not the data", node_phrase(process, node), hex(gone.address)));
  finding->note(
      fmt::format("every launch of {} uses that address", graph_phrase(process, launched.executable.graph)));
  finding->note(gone.was_on_stack ? "the address is on the stack of " + thread_phrase(process, gone.thread) +
                                        ", where other variables now use it"
                                  : "the memory was freed" + at_place(process, gone.moment()));
  finding->help = uses_pytorch(process) ? "copy through a pinned tensor (pin_memory=True) that lives as long "
                                          "as the graph, or copy before the capture"
                                        : "copy through a cudaMallocHost buffer that lives as long as the "
                                          "graph, or pass the value as a kernel argument";
}

}  // namespace

void find_captured_host_memory(Inquiry& inquiry) {
  std::unordered_map<Address, std::vector<const GoneMemory*>> by_address;
  for (const GoneMemory& gone : inquiry.process.evidence.all<record::HostMemoryGone>())
    by_address[gone.address].push_back(&gone);
  if (by_address.empty()) return;
  for_each_launched_node(inquiry.process, [&](const LaunchedNode& launched) {
    const auto* copy = launched.node().as<CopyNode>();
    if (copy == nullptr) return;
    for (const CopyEnd* end : {&copy->source, &copy->destination}) {
      const GoneMemory* gone = launched.first_since_set(by_address[end->address]);
      if (gone != nullptr && launched.launch_after(gone->stamp.sequence) != nullptr)
        report(inquiry, launched, *gone, end == &copy->source);
    }
  });
}

}  // namespace ctrace
