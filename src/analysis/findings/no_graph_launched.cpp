// no-graph-launched: the program set out to use graphs, and none ran.
#include "analysis/findings/inquiry.h"

namespace ctrace {
namespace {

std::string help_for_skip(std::string_view reason) {
  if (contains(reason, "mutat"))
    return "avoid modifying the input in place, register that tensor as a buffer of the module, or mark it "
           "with torch._dynamo.mark_static_address()";
  if (contains(reason, "cpu") || contains(reason, "devices"))
    return "put all the tensors on the same GPU, or move the operations that use other devices out of the "
           "compiled function";
  return "change the model so that this reason no longer applies, or move that part out of the compiled "
         "function";
}

void report_compiler(Inquiry& inquiry) {
  const auto& requests = inquiry.process.evidence.all<record::GraphsWanted>();
  for (const auto& request : requests) {
    Finding* finding = request.skipped.empty()
                           ? nullptr
                           : inquiry.report(Severity::kWarning, request.moment(), request.skipped);
    if (finding == nullptr) continue;
    finding->call = "torch.compile";
    finding->message = "no graph was launched: torch.compile skipped CUDA graphs due to " + request.skipped;
    finding->help = help_for_skip(request.skipped);
  }
  if (!inquiry.findings.empty()) return;
  Finding& finding = *inquiry.report(Severity::kWarning, requests.front().moment());
  finding.call = "torch.compile";
  finding.message =
      "no graph was launched, though torch.compile was asked for CUDA graphs and gave no reason for skipping "
      "them";
  finding.note(
      "torch.compile runs a function once as a warm-up, and captures it on the next call with the same "
      "shapes");
  finding.help =
      "call the compiled function more than once. If no backward() follows, call it under torch.no_grad() or "
      "after torch.compiler.cudagraph_mark_step_begin(). TORCH_LOGS=cudagraphs,perf_hints shows what "
      "torch.compile decided";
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
  if (eager != 0) finding.note(count_text(eager, "operation") + " ran eagerly, outside any graph");
  finding.help = graph.nodes.empty()
                     ? "look for an exception or an early return at the start of the capture, and for code "
                       "that hides the error"
                     : "capturing does not run the work: launch the graph, or call replay(). If the program "
                       "is meant to do so already, find out why it falls back to eager execution; a common "
                       "cause is an input size that has no graph";
}

}  // namespace ctrace
