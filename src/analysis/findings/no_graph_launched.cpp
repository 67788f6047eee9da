// no-graph-launched: the program set out to use graphs, and none ran.
#include "analysis/findings/inquiry.h"

namespace ctrace {
namespace {

std::string help_for_skip(std::string_view reason) {
  if (contains(reason, "mutat"))
    return "compute out of place, or make the changed tensor a buffer of the module, or mark it with "
           "torch._dynamo.mark_static_address()";
  if (contains(reason, "cpu") || contains(reason, "devices"))
    return "move those tensors to the one GPU, or take their operations out of the compiled function";
  return "change the model so that this reason goes, or take that part out of the compiled function";
}

void report_compiler(Inquiry& inquiry) {
  const auto& wishes = inquiry.process.evidence.all<record::GraphsWanted>();
  for (const auto& wish : wishes) {
    Finding* finding =
        wish.skipped.empty() ? nullptr : inquiry.report(Severity::kWarning, wish.moment(), wish.skipped);
    if (finding == nullptr) continue;
    finding->call = "torch.compile";
    finding->message = "no graph was launched: torch.compile skipped CUDA graphs due to " + wish.skipped;
    finding->help = help_for_skip(wish.skipped);
  }
  if (!inquiry.findings.empty()) return;
  Finding& finding = *inquiry.report(Severity::kWarning, wishes.front().moment());
  finding.call = "torch.compile";
  finding.message =
      "no graph was launched, though torch.compile was asked for CUDA graphs and gave no reason for skipping "
      "them";
  finding.note("it runs a function once as a warm-up, and captures it at the next call with the same sizes");
  finding.help =
      "call it more than once, under torch.no_grad() unless backward() follows, or after "
      "torch.compiler.cudagraph_mark_step_begin(); TORCH_LOGS=cudagraphs,perf_hints shows its decisions";
}

}  // namespace

void find_lack_of_launches(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  // Any other finding says more.
  if (!process.device.launches.empty() || !process.status.ended || !inquiry.findings.empty()) return;
  if (!process.evidence.all<record::GraphsWanted>().empty()) return report_compiler(inquiry);
  const std::vector<Capture>& captures = process.built.captures;
  if (process.built.executables.empty() && captures.empty()) return;
  const auto first = process.built.graphs.find(
      captures.empty() ? process.built.executables.begin()->second.graph : captures.front().graph);
  if (first == process.built.graphs.end()) return;
  const Graph& graph = first->second;
  Finding& finding = *inquiry.report(Severity::kWarning, graph.created);
  const size_t built = std::max(captures.size(), process.built.executables.size());
  finding.message = fmt::format("no graph was launched, though {} built",
                                built == 1 ? "one was" : count_text(built) + " were");
  finding.note(fmt::format("the first is {}, with {}", graph_phrase(process, graph.id),
                           count_text(graph.node_count(), "node")));
  size_t eager = process.device.work.size() + process.device.untimed_work.size();
  for (const auto& [shape, count] : process.part.eager_left_out) eager += count;
  if (eager != 0) finding.note(count_text(eager, "operation") + " ran eagerly");
  finding.help = graph.nodes.empty() ? "look for an exception or an early return at the start of the "
                                       "capture, and for code that hides the error"
                                     : "capturing runs nothing: launch or replay() the graph. If the program "
                                       "does, find the condition under which it "
                                       "falls back, often an input size that has no graph";
}

}  // namespace ctrace
