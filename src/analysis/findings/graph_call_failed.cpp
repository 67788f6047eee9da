// graph-call-failed: a graph or event call that failed because of a capture, or of what a graph contains.
#include "analysis/findings/inquiry.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

constexpr uint32_t kInvalidValue = 1;
constexpr uint32_t kDriverIsGone = 4;
constexpr uint32_t kIllegalState = 401;
constexpr uint32_t kNotSupported = 801;

struct Explanation {
  std::optional<Moment> cause{};  // if an earlier call is to blame
  std::string why;
  std::string note{};
  std::string help;
};

// The arguments of the driver call underneath the failed call.
std::vector<record::FailedArgument> arguments_of(const Process& process, const Failure& failure) {
  constexpr size_t kMostArguments = 5;
  const auto& all = process.evidence.all<record::FailedArguments>();
  auto next = std::ranges::lower_bound(all, failure.moment.sequence, {},
                                       [](const auto& one) { return one.stamp.sequence; });
  std::vector<record::FailedArgument> arguments;
  // Other threads' records may lie in between.
  for (int looked = 0; next != all.begin() && arguments.empty() && looked < 64; ++looked) {
    if ((--next)->stamp.correlation == failure.moment.correlation) arguments = next->arguments;
  }
  arguments.resize(kMostArguments);
  return arguments;
}

std::vector<record::FailedArgument> events_of(const Process& process, const Failure& failure) {
  if (!contains(failure.call, "Event") || contains(failure.call, "Graph") || contains(failure.call, "Record"))
    return {};
  const std::vector<record::FailedArgument> all = arguments_of(process, failure);
  if (contains(failure.call, "ElapsedTime")) return {all[1], all[2]};
  return {contains(failure.call, "StreamWait") ? all[1] : all[0]};
}

const Capture* capture_around(const Process& process, uint64_t sequence) {
  const auto& captures = process.built.captures;
  const auto found = std::ranges::find_if(captures.rbegin(), captures.rend(), [&](const Capture& capture) {
    return capture.began.sequence < sequence && sequence <= capture.until;
  });
  return found == captures.rend() ? nullptr : &*found;
}

std::string capture_phrase(const Process& process, const Capture& capture) {
  return fmt::format("capture {} (begun{} on {})", &capture - process.built.captures.data() + 1,
                     at_place(process, capture.began), stream_phrase(capture.stream));
}

// The last time that one of the call's events was recorded while a capture was open.
const Change* captured_record(const Process& process, const Failure& failure) {
  for (const record::FailedArgument& event : events_of(process, failure)) {
    const auto found = std::ranges::find_if(
        process.host.changes.rbegin(), process.host.changes.rend(), [&](const Change& change) {
          const auto* used = std::get_if<record::CaptureEvent>(&change.record);
          return used != nullptr && !used->wait && used->event == event.value &&
                 change.moment.sequence < failure.moment.sequence;
        });
    if (found != process.host.changes.rend()) return &*found;
  }
  return nullptr;
}

std::optional<Explanation> explain_event(const Process& process, const Failure& failure) {
  if (failure.result == kIllegalState &&
      (failure.call.ends_with("EventRecordWithFlags") || failure.call.ends_with("WaitEvent")))
    return Explanation{.why = "the flag for external events is allowed only on a stream that is capturing",
                       .help = "pass that flag only when cudaStreamIsCapturing reports an active capture"};
  const Change* record = failure.result == kInvalidValue || failure.result == kCapturedEvent
                             ? captured_record(process, failure)
                             : nullptr;
  if (record == nullptr) return std::nullopt;
  const Capture* capture = capture_around(process, record->moment.sequence);
  return Explanation{.cause = record->moment,
                     .why = "its event was recorded here during a capture, without cudaEventRecordExternal",
                     .note = "an event recorded this way only creates dependencies within " +
                             (capture == nullptr ? "its capture" : capture_phrase(process, *capture)) +
                             ", and replays never record it",
                     .help = uses_pytorch(process)
                                 ? "create the event with torch.cuda.Event(external=True), or record it "
                                   "outside the capture, before or after replay()"
                                 : "record the event with cudaEventRecordWithFlags(..., "
                                   "cudaEventRecordExternal), which adds an event record node to the graph; "
                                   "or record it outside the capture, before or after the launch"};
}

std::optional<Explanation> explain_capture(const Process& process, const Failure& failure) {
  const Call* call = process.call(failure.moment.correlation);
  const std::string stream = call == nullptr ? "its stream" : stream_phrase(call->stream);
  const Capture* open = capture_around(process, failure.moment.sequence);
  if (contains(failure.call, "EndCapture")) {
    return Explanation{.why = "no capture was begun on " + stream,
                       .note = open == nullptr ? "" : capture_phrase(process, *open) + " was in progress",
                       .help =
                           "end each capture once, on the stream that began it, and check the return value "
                           "of cudaStreamBeginCapture"};
  }
  if (!contains(failure.call, "BeginCapture")) return std::nullopt;
  if (call != nullptr && call->stream == kLegacyStream)
    return Explanation{.why = "the legacy default stream cannot be captured",
                       .help = "capture on a stream of your own, or on cudaStreamPerThread"};
  if (open == nullptr) return std::nullopt;
  return Explanation{.why = stream + " was already capturing",
                     .note = capture_phrase(process, *open) + " was in progress",
                     .help =
                         "captures cannot be nested, so end the earlier capture first, including on error "
                         "and exception paths"};
}

// The most recent node with this handle, or null.
const Node* node_with_handle(const Process& process, Address handle, uint64_t before) {
  const Node* latest = nullptr;
  for (const Graph& graph : process.built.graphs | std::views::values) {
    for (const SharedNode& node : graph.nodes) {
      if (handle != Address{} && node->handle == handle && graph.created.sequence < before &&
          node->created.sequence < before)
        latest = node.get();
    }
  }
  return latest;
}

// For calls on a graph that cannot be cloned or nested, or have nodes or edges removed.
std::optional<Explanation> explain_contents(const Process& process, const Failure& failure, GraphId id) {
  const auto graph = process.built.graphs.find(id);
  if (graph == process.built.graphs.end()) return std::nullopt;
  const std::string phrase = graph_phrase(process, id);
  if (const Capture* open = capture_around(process, failure.moment.sequence);
      open != nullptr && open->graph == id)
    return Explanation{.why = phrase + " was still being captured",
                       .note = capture_phrase(process, *open) + " was in progress",
                       .help = "move this call to after the end of the capture"};
  const bool removes = contains(failure.call, "DestroyNode") || contains(failure.call, "RemoveDependencies");
  if (const SharedNode* owner = removes ? nullptr : find_node(process.built.graphs, graph->second.parent))
    return Explanation{.cause = (*owner)->created,
                       .why = "its graph belongs to " + node_phrase(process, **owner),
                       .help =
                           "clone or destroy only the outermost graph, which also clones or destroys the "
                           "graphs nested in it"};
  for (const SharedNode& node : graph->second.nodes) {
    if (node->created.sequence > failure.moment.sequence || failure.call.ends_with("GraphDestroy")) continue;
    const std::string why = fmt::format("{} contains {}", phrase, node_phrase(process, *node));
    if (node->as<AllocationNode>() != nullptr || node->as<FreeNode>() != nullptr)
      return Explanation{
          .cause = node->created,
          .why = why,
          .note =
              "a graph with allocation or free nodes cannot be cloned or copied into another graph, and its "
              "nodes and edges cannot be removed",
          .help = "allocate the memory before building the graph, or build a new graph for each use"};
    if (node->as<ConditionalNode>() != nullptr && !removes)
      return Explanation{
          .cause = node->created,
          .why = why,
          .note = "a graph with conditional nodes cannot be cloned or used as a child graph",
          .help = "build a new graph for each use, or add the nodes directly to the outer graph"};
  }
  return std::nullopt;
}

std::optional<Explanation> explain_graph(const Process& process, const Failure& failure) {
  const std::vector<record::FailedArgument> arguments = arguments_of(process, failure);
  const auto is = [&](std::string_view name) { return failure.call.ends_with(name); };
  if (is("GraphClone")) return explain_contents(process, failure, arguments[1].graph);
  if (is("AddChildGraphNode")) return explain_contents(process, failure, arguments[4].graph);
  if (is("GraphDestroy") || is("RemoveDependencies"))
    return explain_contents(process, failure, arguments[0].graph);
  if (is("DestroyNode")) {
    const Node* node = node_with_handle(process, arguments[0].value, failure.moment.sequence);
    return node == nullptr ? std::nullopt : explain_contents(process, failure, graph_of(node->id));
  }
  const Executable* executable = process.executable(arguments[0].executable);
  const Node* node = executable == nullptr
                         ? nullptr
                         : node_with_handle(process, arguments[1].value, failure.moment.sequence);
  if (node == nullptr) return std::nullopt;
  if (graph_of(node->id) == executable->graph && node->created.sequence < executable->created.sequence)
    return Explanation{
        .why = "an executable graph does not allow this change to " + node_phrase(process, *node),
        .note = "the executable was instantiated" + at_place(process, executable->created),
        .help = "keep the node's type, context and memory types unchanged, or instantiate the graph again"};
  return Explanation{
      .why = node_phrase(process, *node) + " is not in the executable graph",
      .note =
          fmt::format("the executable was instantiated{}, and has only the nodes that {} had at that time",
                      at_place(process, executable->created), graph_phrase(process, executable->graph)),
      .help = "pass a node handle from the graph that was instantiated, and keep that graph alive"};
}

// Leaves out queries, whose errors programs treat as answers, and calls that other findings cover.
bool is_graph_call(const Failure& failure) {
  const auto has = [&](std::string_view part) { return contains(failure.call, part); };
  return (has("Graph") || has("Capture")) && !has("Get") && !has("Find") && !has("Graphics") &&
         !has("DotPrint") && !has("GraphLaunch") && !has("Instantiate") && !has("ExecUpdate");
}

// A probe for a feature, or a clean-up that destroys a null handle.
bool is_harmless(const Process& process, const Failure& failure) {
  return failure.result == kNotSupported ||
         (failure.call.ends_with("Destroy") && arguments_of(process, failure)[0].value == Address{});
}

// Some programs try to change an executable, and instantiate a new one if that fails.
Severity severity_of(const Process& process, const Failure& failure) {
  const auto& attempts = process.built.instantiations;
  const bool has_rebuilt = contains(failure.call, "GraphExec") && !attempts.empty() &&
                           attempts.back().moment.sequence > failure.moment.sequence;
  return has_rebuilt || failure.call.ends_with("Destroy") ? Severity::kWarning : Severity::kError;
}

}  // namespace

std::string event_history(const Process& process, const Failure& failure) {
  if (const Change* record =
          failure.result == kCaptureIsolation ? nullptr : captured_record(process, failure)) {
    const Capture* capture = capture_around(process, record->moment.sequence);
    return "the event passed to it was recorded" + at_place(process, record->moment) +
           (capture == nullptr ? "" : ", during " + capture_phrase(process, *capture));
  }
  const std::vector<record::FailedArgument> events = events_of(process, failure);
  return failure.result != kCaptureIsolation || events.empty()
             ? ""
             : "the event passed to it was recorded outside the capture" +
                   at_place(process, {{.origin = events.front().recorded}});
}

void find_failed_graph_calls(Inquiry& inquiry) {
  const Process& process = inquiry.process;
  // Explaining takes a search, and a loop can fail millions of times.
  std::map<std::tuple<std::string, OriginId, uint32_t>, Finding*> seen;
  for (const Failure& failure : process.host.failures) {
    if (inquiry.is_explained(failure) || is_sticky(failure.result) || failure.result == kDriverIsGone ||
        failure.result == kCaptureInvalidated)
      continue;
    const auto [known, is_new] = seen.try_emplace({failure.call, failure.moment.origin, failure.result});
    if (!is_new) {
      if (known->second != nullptr && inquiry.explain(failure)) ++known->second->count;
      continue;
    }
    std::optional<Explanation> explanation = explain_event(process, failure);
    if (!explanation && !is_graph_call(failure)) continue;
    if (!explanation) explanation = explain_capture(process, failure);
    if (!explanation) explanation = explain_graph(process, failure);
    if (!explanation && is_harmless(process, failure)) continue;
    const Severity severity = severity_of(process, failure);
    const bool has_cause = explanation && explanation->cause;
    inquiry.explain(failure);
    Finding* finding = has_cause
                           ? inquiry.report(severity, explanation->cause.value_or(Moment()), failure.call)
                           : inquiry.report(severity, failure);
    known->second = &inquiry.last_reported();
    if (finding == nullptr) continue;
    finding->message =
        failure.call + " failed" +
        (explanation ? ": " + explanation->why : " with " + result_name(failure.api, failure.result));
    if (has_cause)
      finding->note(fmt::format("{}{} returned {}", failure.call, at_place(process, failure.moment),
                                result_name(failure.api, failure.result)));
    if (explanation) finding->note(explanation->note);
    finding->help =
        explanation ? explanation->help
                    : "check this call's arguments, and that its graph, nodes and executable are still alive";
  }
}

}  // namespace ctrace
