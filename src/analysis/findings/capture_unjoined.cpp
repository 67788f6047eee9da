// capture-unjoined: a stream that was forked from a capture and not joined to it again.
#include "analysis/findings/inquiry.h"

namespace ctrace {

// A failed capture returns no graph, but its nodes were recorded as they were captured.
void find_unjoined_captures(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  for (const CaptureHistory& history : inquiry.troubled_captures) {
    const Capture& capture = *history.capture;
    const Failure* failure = capture.ended && number(capture.result) == kCaptureUnjoined
                                 ? inquiry.unexplained_failure(*capture.ended)
                                 : nullptr;
    if (failure == nullptr) continue;
    const std::vector<NodeId>& awaited = history.branches.front().next_after;
    std::unordered_set<NodeId> joined(awaited.begin(), awaited.end());
    for (const SharedNode& node : process.built.graphs.at(capture.graph).nodes) {
      for (const Dependency& dependency : node->dependencies) joined.insert(dependency.node);
    }
    const auto describe = [&](Finding& finding, const std::string& stream) {
      finding.message =
          fmt::format("{} was forked from capture {} and never joined back, so the capture failed", stream,
                      history.number);
      finding.note(history.text(process));
      finding.help = uses_pytorch(process)
                         ? "after the last operation on the forked stream, and before the capture ends, call "
                           "capturing_stream.wait_stream(forked_stream)"
                         : "after the last operation on the forked stream, and before the capture ends, "
                           "record an event on that stream and make the capturing stream wait for the event";
    };
    for (const CaptureHistory::Branch& branch : history.branches) {
      const auto loose = std::ranges::find_if(branch.nodes.rbegin(), branch.nodes.rend(),
                                              [&](NodeId node) { return !joined.contains(node); });
      if (loose == branch.nodes.rend()) continue;
      inquiry.explain(*failure);
      Finding* finding = inquiry.report(Severity::kError, branch.forked);
      if (finding == nullptr) continue;
      describe(*finding, stream_phrase(branch.stream.first));
      if (const SharedNode* node = find_node(process.built.graphs, *loose))
        finding->note("the capturing stream never waits for " + node_phrase(process, **node));
      finding->note(fmt::format("{}{} returned {}", failure->call, at_place(process, failure->moment),
                                result_name(failure->api, failure->result)));
    }
    if (inquiry.is_explained(*failure)) continue;
    if (Finding* finding = inquiry.report(Severity::kError, *failure)) describe(*finding, "a stream");
  }
}

}  // namespace ctrace
