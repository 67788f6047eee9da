// The calls that instantiate, launch, update and destroy executable graphs.
#include <algorithm>
#include <array>

#include "injection/calls/call_table.h"
#include "injection/calls/evidence.h"
#include "injection/flusher.h"
#include "injection/graph_memory.h"
#include "injection/guest.h"
#include "injection/replay_timing.h"
#include "injection/timing_switch.h"
#include "injection/turns.h"
#include "injection/vendor.h"

namespace ctrace::injection {
namespace {

// A call that fails early leaves its result as the program had set it, most often to "success".
template <class Result>
std::optional<Result> result_if_written(const DriverCall& call, uint32_t value) {
  return call.succeeded() || value != 0 ? std::optional(Result{value}) : std::nullopt;
}

template <class T>
std::optional<T> read_output(const DriverCall& call, const T* pointer) {
  return call.succeeded() && pointer != nullptr ? std::optional(*pointer) : read_guarded(pointer);
}

Address read_error_node(const DriverCall& call, const CUgraphNode* pointer) {
  return call.succeeded() ? Address{} : address_of(read_guarded(pointer).value_or(nullptr));
}

bool is_for_device_launch(const auto& params) {
  uint64_t flags = 0;
  if constexpr (requires { params.flags; }) flags = params.flags;
  if constexpr (requires { params.instantiateParams; })
    flags = read_guarded(params.instantiateParams).value_or(CUDA_GRAPH_INSTANTIATE_PARAMS{}).flags;
  return (flags & number(InstantiateFlags::kDeviceLaunch)) != 0;
}

void before_instantiate(DriverCall& call, const auto& params) {
  if (is_for_device_launch(params)) require_turns();
  begin_instantiation();
  call.turn = Turn::kAlone;
  call.graph = find_graph(params.hGraph);
  call.built->begin_instantiation();
}

void register_executable(const DriverCall& call, CUgraphExec handle, record::Instantiated& made) {
  uint32_t id = 0;
  cupti().get_executable_id(handle, &id);
  made.executable = ExecutableId{id};
  made.nodes = call.built->running_nodes(made.executable);
  std::vector<GraphId> sources;
  for (const record::NodeCopy& copy : call.built->copies().nodes) sources.push_back(graph_of(copy.original));
  std::ranges::sort(sources);
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  add_executable(handle, made.executable, made.flags, sources);
}

template <class Params>
void after_instantiate(DriverCall& call, const Params& params) {
  end_instantiation();
  record::Instantiated made{.stamp = call.stamp_with_origin(), .graph = call.graph, .code = call.result};
  if constexpr (requires { params.flags; }) made.flags = static_cast<InstantiateFlags>(params.flags);
  if constexpr (requires { params.phErrorNode; }) made.error_node = read_error_node(call, params.phErrorNode);
  if constexpr (requires { params.instantiateParams; }) {
    if (const auto details = read_output(call, params.instantiateParams)) {
      made.flags = static_cast<InstantiateFlags>(details->flags);
      made.result = result_if_written<InstantiateResult>(call, details->result_out);
      if (!call.succeeded()) made.error_node = address_of(details->hErrNode_out);
    }
  }
  if (call.succeeded()) register_executable(call, *params.phGraphExec, made);
  write_durable(std::move(made));
}

void before_launch(DriverCall& call, const cuGraphLaunch_params& params) {
  call.turn = Turn::kShared;
  call.executable = find_executable(params.hGraph);
  if (call.executable) {
    call.outermost->announce(call.executable->id);
    call.memory_allows_launch = begin_launch_memory(*call.executable);
    if (!call.memory_allows_launch) prepare_for_refused_launch();
  }
  before_replay(call.executable.get(), call.outermost->record.correlation, call.outermost->kept);
  call.set_stream(params.hStream);
  if (!is_switch_off_for_good()) note_launch(call.stream());
}

void after_launch(DriverCall& call, const cuGraphLaunch_params& params) {
  after_replay();
  record::Launched launched{.executable = call.executable ? call.executable->id : ExecutableId{},
                            .code = call.result};
  if (!call.succeeded()) {
    if (call.memory_allows_launch) undo_launch_memory(*call.executable);
    launched.stamp = call.stamp();
    return write_durable(launched);
  }
  const record::Call& outermost = call.outermost->record;

  launched.stamp = {
      .sequence = next_sequence(), .correlation = outermost.correlation, .time = outermost.start};
  // A default stream needs the current context, and another context's stream is refused with it.
  for (CUcontext context : {call.data->context, CUcontext{}}) {
    if (cupti().get_stream_id(context, params.hStream, call.per_thread_stream ? 1 : 0, &launched.stream) ==
        CUPTI_SUCCESS)
      break;
  }
  if (call.outermost->kept) write_evictable(launched);
  note_eager_work(call);
}

void before_upload(DriverCall& call, const cuGraphUpload_params& params) {
  call.turn = Turn::kShared;
  call.executable = find_executable(params.hGraph);
  before_replay(nullptr, {}, /*kept=*/false);
}

void after_upload(DriverCall& call, const cuGraphUpload_params& /*params*/) {
  after_replay();
  if (call.succeeded() && call.executable)
    write_durable(record::Uploaded{.stamp = call.stamp(), .executable = call.executable->id});
}

void before_update(DriverCall& call, const auto& params) {
  call.turn = Turn::kShared;
  call.executable = find_executable(params.hGraphExec);
}

template <class Params>
void after_update(DriverCall& call, const Params& params) {
  record::Updated updated{.stamp = call.stamp_with_origin(),
                          .executable = call.executable ? call.executable->id : ExecutableId{},
                          .graph = find_graph(params.hGraph),
                          .code = call.result};
  if constexpr (requires { params.resultInfo; }) {
    if (const auto info = read_output(call, params.resultInfo)) {
      updated.result = result_if_written<UpdateResult>(call, info->result);
      if (!call.succeeded()) updated.error_node = address_of(info->errorNode);
      if (!call.succeeded()) updated.error_from_node = address_of(info->errorFromNode);
    }
  } else {
    if (const auto result = read_output(call, params.updateResult_out))
      updated.result = result_if_written<UpdateResult>(call, *result);
    updated.error_node = read_error_node(call, params.hErrorNode_out);
  }
  if (call.succeeded() && call.executable)
    update_executable(params.hGraphExec, *call.executable, updated.graph);
  write_durable(updated);
}

void set_enabled(DriverCall& call, const cuGraphNodeSetEnabled_params& params) {
  if (const SharedExecutable executable = find_executable(params.hGraphExec)) {
    write_durable(record::NodeEnabled{.stamp = call.stamp(),
                                      .executable = executable->id,
                                      .node = id_of(params.hNode),
                                      .enabled = params.isEnabled != 0});
  }
}

void before_destroy(DriverCall& call, const cuGraphExecDestroy_params& params) {
  call.turn = Turn::kAlone;
  call.executable = find_executable(params.hGraphExec);
}

void after_destroy(DriverCall& call, const cuGraphExecDestroy_params& params) {
  if (!call.succeeded() || !call.executable) return;
  remove_executable(params.hGraphExec, call.executable);
  write_durable(
      record::ExecutableDestroyed{.stamp = call.stamp_with_origin(), .executable = call.executable->id});
}

}  // namespace

std::span<const CallHandler> executable_calls() {
  static constexpr std::array kCalls = {
      CTRACE_AROUND(cuGraphInstantiate, before_instantiate, after_instantiate),
      CTRACE_AROUND(cuGraphInstantiate_v2, before_instantiate, after_instantiate),
      CTRACE_AROUND(cuGraphInstantiateWithFlags, before_instantiate, after_instantiate),
      CTRACE_AROUND(cuGraphInstantiateWithParams, before_instantiate, after_instantiate),
      CTRACE_AROUND(cuGraphLaunch, before_launch, after_launch),
      CTRACE_AROUND(cuGraphExecUpdate, before_update, after_update),
      CTRACE_AROUND(cuGraphExecUpdate_v2, before_update, after_update),
      CTRACE_AROUND(cuGraphExecDestroy, before_destroy, after_destroy),
      CTRACE_AROUND(cuGraphUpload, before_upload, after_upload),
      CTRACE_ON_SUCCESS(cuGraphNodeSetEnabled, set_enabled),
  };
  return kCalls;
}

}  // namespace ctrace::injection
