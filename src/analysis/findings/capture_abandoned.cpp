// capture-abandoned: a capture that never ended, or whose graph was never used, though no call failed.
#include "analysis/findings/inquiry.h"

namespace ctrace {
namespace {

// The graphs that were launched or nested in another graph, or that still may be.
std::unordered_set<GraphId> graphs_in_use(const Process& process) {
  std::unordered_set<GraphId> used;
  std::unordered_set<GraphId> instantiated;
  // A program that is ending destroys everything, and many capture more graphs than one run needs.
  Nanoseconds last_work = -kNever;
  for (const Launch& launch : process.device.launches) last_work = std::max(last_work, launch.moment.time);
  for (const Work& work : process.device.work) last_work = std::max(last_work, work.start);
  if (!process.device.untimed_work.empty())
    last_work = std::max(last_work, process.device.untimed_work.back().start);
  for (const Instantiation& attempt : process.built.instantiations) {
    instantiated.insert(attempt.graph);
    const Executable* executable = process.executable(attempt.executable);
    if (executable == nullptr || !executable->launches.empty() || !process.has_all_launches() ||
        !executable->destroyed || executable->destroyed->time > last_work ||
        executable->has(InstantiateFlags::kDeviceLaunch))
      used.insert(attempt.graph);
  }
  for (const Update& attempt : process.built.updates) used.insert(attempt.graph);
  for (const auto& [id, graph] : process.built.graphs) {
    used.insert(graph.cloned_from);
    if (graph.parent != NodeId{} ||
        (!instantiated.contains(id) &&
         (!graph.destroyed || (!process.device.launches.empty() && graph.destroyed->time > last_work))))
      used.insert(id);
  }
  for (const Change& change : process.host.changes) {
    const auto* set = std::get_if<record::NodeParamsSet>(&change.record);
    if (const auto* child = set == nullptr ? nullptr : std::get_if<ChildGraphNode>(set->params.get()))
      used.insert(child->source_graph);
  }
  return used;
}

}  // namespace

void find_abandoned_captures(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  std::unordered_set<const Capture*> explained;
  for (const CaptureHistory& history : inquiry.troubled_captures) {
    if (std::ranges::any_of(history.failures,
                            [&](const Failure* failure) { return inquiry.is_explained(*failure); }))
      explained.insert(history.capture);
  }
  const std::unordered_set<GraphId> used = graphs_in_use(process);
  const bool may_go_on =
      process.status.running || process.status.counters.contains(Counter::kRecordingStopped);
  for (size_t index = 0; index < process.built.captures.size(); ++index) {
    const Capture& capture = process.built.captures[index];
    if (explained.contains(&capture) || capture.result != DriverResult{}) continue;
    if (capture.ended ? used.contains(capture.graph) || process.built.graphs.at(capture.graph).nodes.empty()
                      : (may_go_on && capture.until == kAtTheEnd) || inquiry.fault)
      continue;
    Finding* finding = inquiry.report(Severity::kWarning, capture.began, capture.ended ? "unused" : "open");
    if (finding == nullptr) continue;
    const CaptureHistory history = history_of(process, index);
    finding->message = fmt::format(
        fmt::runtime(capture.ended ? "the graph from capture {} was discarded without ever being launched"
                                   : "capture {} never ended"),
        history.number);
    finding->note(history.text(process));
    if (const SharedNode* node = find_node(process.built.graphs, history.last_node))
      finding->note("the last node captured was " + node_phrase(process, **node));
    finding->help =
        "no failed CUDA call explains this. Look for an exception, an early return or a crash just after the "
        "last captured operation, and for code that hides the error. If the capture is discarded on purpose, "
        "use --ignore capture-abandoned";
  }
}

}  // namespace ctrace
