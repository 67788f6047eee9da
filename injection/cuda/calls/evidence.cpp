#include "injection/cuda/calls/evidence.h"

#include <bit>

#include "injection/cuda/heap_watch.h"
#include "injection/cuda/stack_watch.h"
#include "injection/host/guarded_read.h"
#include "recording/memory_records.h"

namespace ctrace::injection {
namespace {

constexpr unsigned kOriginBits = 32;

std::atomic<uint64_t>& slot_of_event(CudaState& cuda, Address event) {
  return cuda.event_origins.at(number(event) % cuda.event_origins.size());
}

bool is_pageable(const Driver& driver, const CopyEnd& end) {
  CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;  // stays so for memory that CUDA does not know
  void* answer = &type;
  if (end.memory != MemoryType::kUnified && end.memory != MemoryType::kHost) return false;
  return query(driver.pointer_attributes, 1U, &wanted, &answer, number(end.address))
             ? type == 0
             : end.memory == MemoryType::kHost;
}

}  // namespace

void note_eager_work(const DriverCall& call, CUfunction function) {
  call.cuda->output.metrics.note_eager_launch();
  if (OutermostCall& outermost = *call.outermost; outermost.kept)
    outermost.record.work_origin = call.cuda->origins.of_eager_work(function);
  note_work_outside_capture(call);
}

void note_work_outside_capture(const DriverCall& call) {
  if (!call.cuda->captures.own().empty())
    call.write(record::UncapturedWork{.stamp = call.stamp_with_origin()});
}

void note_node_memory(const DriverCall& call, GraphId graph, const NodeParams& params) {
  CudaState& cuda = *call.cuda;
  cuda.allocations.note_node(params);
  cuda.blocks.note_node(graph, params);
  const auto* copy = std::get_if<CopyNode>(&params);
  if (copy == nullptr) return;
  for (const CopyEnd* end : {&copy->source, &copy->destination}) {
    if (!is_pageable(cuda.driver, *end)) continue;
    call.write_in_capture(record::PageableMemory{
        .stamp = call.stamp(),
        .address = end->address,
        .watched = watch_stack(end->address) || watch_heap(cuda.recorder, cuda.origins, end->address)});
  }
}

void note_before_launch(const DriverCall& call) {
  call.cuda->blocks.note_launch(call.executable->id);
  call.cuda->optimizers.note_launch(call.executable->id);
  check_watched_stack(call.cuda->recorder);
}

void note_eager_event(const DriverCall& call, CUevent event) {
  const Address handle = address_of(event);
  const OriginId origin = call.outermost->kept ? call.cuda->origins.of_eager_work(event) : OriginId{};
  slot_of_event(*call.cuda, handle)
      .store((number(handle) << kOriginBits) | number(origin), std::memory_order_relaxed);
}

void note_failed_arguments(CudaState& cuda, OutermostCall& call, const void* params) {
  using Words = std::array<void*, 5>;
  const std::optional<Words> words = read_guarded(static_cast<const Words*>(params));
  if (!words) return;
  record::FailedArguments failed{.stamp = call.evictable_stamp(cuda.recorder)};
  for (void* word : *words) {
    const SharedExecutable executable = cuda.graphs.find_executable(static_cast<CUgraphExec>(word));
    const uint64_t event = slot_of_event(cuda, address_of(word)) ^ (number(address_of(word)) << kOriginBits);
    failed.arguments.push_back(
        {.value = address_of(word),
         .graph = cuda.graphs.find_graph(static_cast<CUgraph>(word)),
         .executable = executable ? executable->id : ExecutableId{},
         .recorded = OriginId{event <= UINT32_MAX ? static_cast<uint32_t>(event) : 0}});
  }
  cuda.recorder.write(failed);
}

void note_unknown_call(CudaState& cuda, const std::string& name) {
  cuda.has_edge_data = true;
  cuda.rebuilds.keep_all();
  cuda.recorder.count(Counter::kUnknownCalls);
  cuda.recorder.note("this version of cupti-trace does not know how " + name + " changes a graph");
}

// Another thread's stream could be destroyed while we ask.
void note_capture_states(CudaState& cuda, OutermostCall& call) {
  for (const Address stream : cuda.captures.own()) {
    if (CUstreamCaptureStatus status{};
        query(cuda.driver.capture_status, std::bit_cast<CUstream>(stream), &status)) {
      cuda.recorder.write(record::CaptureChecked{.stamp = call.stamp(cuda.recorder),
                                                 .stream = stream,
                                                 .alive = status == CU_STREAM_CAPTURE_STATUS_ACTIVE});
    }
  }
}

}  // namespace ctrace::injection
