// code-unloaded: a launched node's kernel is in a module or library that was unloaded.
#include "analysis/findings/inquiry.h"

namespace ctrace {

void find_unloaded_code(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  std::unordered_map<Address, std::vector<const Noted<record::CodeUnloaded>*>> by_function;
  for (const auto& unloaded : process.evidence.all<record::CodeUnloaded>()) {
    for (const Address function : unloaded.functions) by_function[function].push_back(&unloaded);
  }
  if (by_function.empty()) return;
  for_each_launched_node(process, [&](const LaunchedNode& launched) {
    const auto* kernel = launched.node().as<KernelNode>();
    const auto unloads = kernel == nullptr ? by_function.end() : by_function.find(kernel->function_handle);
    if (unloads == by_function.end()) return;
    const auto* unloaded = launched.first_since_set(unloads->second);
    const Launch* launch = unloaded == nullptr ? nullptr : launched.launch_after(unloaded->stamp.sequence);
    if (launch == nullptr) return;
    Finding* finding = inquiry.report(Severity::kError, unloaded->moment());
    inquiry.blame(launched.executable);
    if (finding == nullptr) return;
    finding->message = fmt::format("{} unloaded a kernel that a later launch of {} still needed",
                                   finding->call, graph_phrase(process, launched.executable.graph));
    finding->note("the kernel is used by " + node_phrase(process, launched.node()));
    finding->note(inquiry.outcome(launched, *launch));
    finding->help =
        "keep the module or library loaded until the graph's last launch, along with any object or cache "
        "entry that owns it. If you reload it, build the graph again";
  });
}

}  // namespace ctrace
