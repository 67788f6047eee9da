// The calls that instantiate, launch, update and destroy executable graphs.
#include <algorithm>
#include <array>

#include "injection/cuda/calls/call_table.h"
#include "injection/cuda/calls/evidence.h"
#include "injection/host/guarded_read.h"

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

// Of a call's parameters, or of its CUDA_GRAPH_INSTANTIATE_PARAMS.
InstantiateFlags flags_in(const auto& holder) {
  if constexpr (requires { holder.flags; }) return static_cast<InstantiateFlags>(holder.flags);
  return {};
}

InstantiateFlags flags_at_entry(const auto& params) {
  if constexpr (requires { params.instantiateParams; })
    return flags_in(read_guarded(params.instantiateParams).value_or(CUDA_GRAPH_INSTANTIATE_PARAMS{}));
  return flags_in(params);
}

std::optional<int64_t> free_memory(const CudaState& cuda) {
  size_t free = 0;
  size_t total = 0;
  return query(cuda.driver.memory_info, &free, &total) ? std::optional<int64_t>(free) : std::nullopt;
}

void before_instantiate(DriverCall& call, const auto& params) {
  constexpr uint64_t kMostMeasured = 4096;  // each reading is a system call
  if (call.cuda->instantiations++ < kMostMeasured) call.free_memory = free_memory(*call.cuda);
  call.effect = Effect::kInstantiates;
  std::atomic<bool>& gpu_launches_work = call.cuda->gpu_launches_work;
  if (!gpu_launches_work && (number(flags_at_entry(params)) & number(InstantiateFlags::kDeviceLaunch)) != 0)
    gpu_launches_work = true;
  call.graph = call.cuda->graphs.find_graph(params.hGraph);
  call.built->begin_instantiation();
}

// `graph` is 0 when the executable is destroyed.
void note_source(CudaState& cuda, ExecutableId executable, GraphId graph) {
  cuda.users.note_source(executable, graph);
  cuda.optimizers.note_source(executable, graph);
}

SharedRebuild register_executable(const DriverCall& call, CUgraphExec handle, record::Instantiated& made) {
  made.executable = call.id_of(handle);
  if (const std::optional<int64_t> left = call.free_memory ? free_memory(*call.cuda) : std::nullopt)
    made.memory_taken = *call.free_memory - *left;
  made.nodes = call.built->running_nodes(made.executable);
  std::vector<GraphId> sources;
  for (const record::NodeCopy& copy : call.built->copies().nodes) sources.push_back(graph_of(copy.original));
  std::ranges::sort(sources);
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  const SharedExecutable executable =
      call.cuda->graphs.add_executable(handle, made.executable, made.flags, sources);
  note_source(*call.cuda, made.executable, made.graph);
  call.cuda->output.histograms.note_instantiated(made.executable);
  if (Metrics& metrics = call.cuda->output.metrics; metrics.is_on())
    metrics.note_instantiated(made.executable, call.cuda->origins.current_line());
  return call.cuda->rebuilds.instantiate(*executable, made.graph, made.stamp);
}

template <class Params>
void after_instantiate(DriverCall& call, const Params& params) {
  record::Instantiated made{
      .stamp = call.stamp_with_origin(), .graph = call.graph, .flags = flags_in(params), .code = call.result};
  if constexpr (requires { params.phErrorNode; }) made.error_node = read_error_node(call, params.phErrorNode);
  if constexpr (requires { params.instantiateParams; }) {
    if (const auto details = read_output(call, params.instantiateParams)) {
      made.flags = flags_in(*details);
      made.result = result_if_written<InstantiateResult>(call, details->result_out);
      if (!call.succeeded()) made.error_node = address_of(details->hErrNode_out);
    }
  }
  const SharedRebuild rebuild =
      call.succeeded() ? register_executable(call, *params.phGraphExec, made) : nullptr;
  call.write(rebuild, std::move(made));
}

void before_launch(DriverCall& call, const cuGraphLaunch_params& params) {
  call.effect = Effect::kLaunches;
  call.set_stream(params.hStream);
  call.executable = call.cuda->graphs.find_executable(params.hGraph);
  if (!call.executable) return;
  call.outermost->announce(call.cuda->recorder, call.executable->id);
  note_before_launch(call);
  const record::Call& launch = call.outermost->record;
  call.cuda->output.metrics.note_launch(call.executable->id, launch.correlation, launch.start);
  call.memory_allows_launch = call.cuda->memory.begin_launch(*call.executable);
}

void after_launch(DriverCall& call, const cuGraphLaunch_params& params) {
  record::Launched launched{.executable = call.executable ? call.executable->id : ExecutableId{},
                            .code = call.result};
  if (!call.succeeded()) {
    if (call.memory_allows_launch) call.cuda->memory.undo_launch(*call.executable);
    launched.stamp = call.stamp();
    call.cuda->output.metrics.take_back_launch(launched.executable);
    return call.write(launched);
  }
  if (auto* launches = call.executable ? call.executable->launches_of_site.load() : nullptr)
    launches->fetch_add(1, std::memory_order_relaxed);
  const record::Call& outermost = call.outermost->record;
  launched.stamp = {.sequence = call.cuda->recorder.next_sequence(),
                    .correlation = outermost.correlation,
                    .time = outermost.start};
  launched.stream = call.cuda->ids.of(params.hStream, call.site.context, call.per_thread_stream);
  if (call.outermost->kept) {
    call.write(launched);
    // With one executable there is no choice of size.
    if (call.cuda->instantiations > 1) call.cuda->origins.variables().sample_at_launch(launched.stamp);
  }
  note_work_outside_capture(call);
}

void before_upload(DriverCall& call, const cuGraphUpload_params& params) {
  call.effect = Effect::kUploads;
  call.executable = call.cuda->graphs.find_executable(params.hGraph);
}

void after_upload(DriverCall& call, const cuGraphUpload_params& /*params*/) {
  if (call.succeeded() && call.executable)
    call.write(call.cuda->rebuilds.upload(call.executable->id),
               record::Uploaded{.stamp = call.stamp(), .executable = call.executable->id});
}

void before_update(DriverCall& call, const auto& params) {
  call.effect = Effect::kUpdates;
  call.executable = call.cuda->graphs.find_executable(params.hGraphExec);
}

template <class Params>
void after_update(DriverCall& call, const Params& params) {
  record::Updated updated{.stamp = call.stamp_with_origin(),
                          .executable = call.executable ? call.executable->id : ExecutableId{},
                          .graph = call.cuda->graphs.find_graph(params.hGraph),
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
  if (!call.succeeded() || !call.executable) return call.write(updated);
  updated.earlier_updates = call.executable->updates++;
  const SharedRebuild rebuild = call.cuda->rebuilds.update(*call.executable, updated.graph, updated.stamp);
  call.cuda->graphs.update_executable(params.hGraphExec, *call.executable, updated.graph);
  note_source(*call.cuda, updated.executable, updated.graph);
  call.write(rebuild, updated);
}

void set_enabled(DriverCall& call, const cuGraphNodeSetEnabled_params& params) {
  if (const SharedExecutable executable = call.cuda->graphs.find_executable(params.hGraphExec)) {
    call.write(record::NodeEnabled{.stamp = call.stamp(),
                                   .executable = executable->id,
                                   .node = call.id_of(params.hNode),
                                   .enabled = params.isEnabled != 0});
  }
}

void before_destroy(DriverCall& call, const cuGraphExecDestroy_params& params) {
  call.effect = Effect::kDestroysExecutable;
  call.executable = call.cuda->graphs.find_executable(params.hGraphExec);
}

void after_destroy(DriverCall& call, const cuGraphExecDestroy_params& params) {
  if (!call.succeeded() || !call.executable) return;
  call.cuda->graphs.remove_executable(params.hGraphExec, call.executable);
  note_source(*call.cuda, call.executable->id, {});
  call.cuda->output.metrics.note_destroyed(call.executable->id);
  const SharedRebuild rebuild = call.cuda->rebuilds.destroy(call.executable->id);
  call.cuda->output.histograms.note_destroyed(call.executable->id,
                                              /*is_evictable=*/rebuild && !rebuild->is_kept());
  call.write(rebuild, record::ExecutableDestroyed{.stamp = call.stamp_with_origin(),
                                                  .executable = call.executable->id});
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
