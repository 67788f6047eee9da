// The calls that begin, steer and end a stream capture.
#include <array>

#include "injection/cuda/calls/call_table.h"
#include "injection/cuda/calls/evidence.h"
#include "injection/cuda/calls/new_node.h"
#include "injection/cuda/decode/nodes.h"

namespace ctrace::injection {
namespace {

template <class Params>
void begin(DriverCall& call, const Params& params) {
  record::CaptureBegan began{.stamp = call.stamp_with_origin(),
                             .stream = call.stream(),
                             .variables = call.cuda->origins.variables().at_capture()};
  if constexpr (requires { params.mode; }) began.mode = static_cast<CaptureMode>(params.mode);
  if constexpr (requires { params.hGraph; }) {
    began.graph = call.id_of(params.hGraph);
    call.cuda->has_edge_data = true;
    call.write(began);
  } else {
    if (!call.built->copies().graphs.empty()) began.graph = call.built->copies().graphs.front();
    SharedRebuild rebuild = call.cuda->rebuilds.begin_capture(began, call.cuda->origins.current_stacks());
    call.write(rebuild, began);
    *call.capture = {.stream = began.stream, .graph = began.graph, .rebuild = std::move(rebuild)};
  }
  call.cuda->output.metrics.note_capture();
  call.cuda->captures.open(call.stream(), address_of(call.site.context));
}

// The headers lack this struct before 13.3.
struct RecaptureParams {
  CUstream hStream;
  CUstreamCaptureMode mode;
  CUgraph hGraph;
};

// The graph's nodes stay, and take parameters that no callback is known to give.
void begin_again(DriverCall& call) {
  const auto& params = params_at_exit<RecaptureParams>(call);
  if (!call.succeeded()) return;
  begin(call, params);
  if (!call.cuda->has_recaptured.exchange(true))
    note_unknown_call(*call.cuda, "cuStreamBeginRecaptureToGraph");
}

void end(DriverCall& call, const cuStreamEndCapture_params& /*params*/) {
  const record::CaptureEnded ended{
      .stamp = call.stamp_with_origin(), .stream = call.stream(), .result = call.result};
  const bool is_threads = call.capture->stream == call.stream();
  call.write(is_threads && call.succeeded() ? call.capture->rebuild : nullptr, ended);
  if (!closes_capture(call.result)) return;
  call.cuda->captures.close(call.stream());
  if (is_threads && !call.succeeded()) call.cuda->rebuilds.destroy(call.capture->graph);
  if (is_threads) *call.capture = {};
}

void before_destroy(DriverCall& call, const cuStreamDestroy_v2_params& params) {
  ++call.cuda->stream_settings;  // its handle may come back
  call.cuda->captures.close(address_of(params.hStream));
}

template <class Params>
void set_dependencies(DriverCall& call, const Params& params) {
  const CUgraphEdgeData* data = nullptr;
  if constexpr (requires { params.dependencyData; }) data = params.dependencyData;
  if (data != nullptr) call.cuda->has_edge_data = true;
  call.write(record::CaptureDependenciesSet{
      .stamp = call.stamp(),
      .stream = call.stream(),
      .replaced = (params.flags & CU_STREAM_SET_CAPTURE_DEPENDENCIES) != 0,
      .dependencies =
          decode_dependencies(call.cuda->ids, params.dependencies, data, params.numDependencies)});
}

// An external event becomes a node. Any other forks or joins streams.
template <class Node>
void use_event(DriverCall& call, const auto& params) {
  const Address event = call.event = address_of(params.hEvent);
  call.effect = std::is_same_v<Node, EventWaitNode> ? Effect::kAwaitedEvent : Effect::kRecordedEvent;
  if (captured_node(call) != nullptr) return record_captured_node(call, Node{event});
  if (!call.cuda->captures.any()) {
    if (std::is_same_v<Node, EventRecordNode>) note_eager_event(call, params.hEvent);
    return;
  }
  call.write_in_capture(record::CaptureEvent{.stamp = call.stamp_with_origin(),
                                             .stream = call.stream(),
                                             .event = event,
                                             .wait = std::is_same_v<Node, EventWaitNode>});
}

void change_stream(DriverCall& call) { ++call.cuda->stream_settings; }

}  // namespace

std::span<const CallHandler> capture_calls() {
  static constexpr std::array kCalls = {
      CTRACE_AROUND(cuStreamEndCapture, nothing_more, end),
      CTRACE_AROUND(cuStreamDestroy_v2, before_destroy, nothing_more),
      CTRACE_ON_SUCCESS(cuStreamBeginCapture, begin),
      CTRACE_ON_SUCCESS(cuStreamBeginCapture_v2, begin),
      CTRACE_ON_SUCCESS(cuStreamBeginCaptureToGraph, begin),
      CallHandler{"cuStreamBeginRecaptureToGraph", begin_again},
      CallHandler{"cuStreamSetAttribute", change_stream},
      CallHandler{"cuStreamCopyAttributes", change_stream},
      CTRACE_ON_SUCCESS(cuStreamUpdateCaptureDependencies, set_dependencies),
      CTRACE_ON_SUCCESS(cuStreamUpdateCaptureDependencies_v2, set_dependencies),
      CTRACE_ON_SUCCESS(cuEventRecord, use_event<EventRecordNode>),
      CTRACE_ON_SUCCESS(cuEventRecordWithFlags, use_event<EventRecordNode>),
      CTRACE_ON_SUCCESS(cuStreamWaitEvent, use_event<EventWaitNode>),
  };
  return kCalls;
}

}  // namespace ctrace::injection
