// Ways to spoil a stream capture.
#include <thread>

#include "mistake.cuh"

static cudaGraphExec_t spinning_executable() {
  cudaGraph_t graph = new_graph();
  add_spin(graph, {}, 1);
  return instantiate(graph);
}

static void order(cudaStream_t before, cudaStream_t after) {
  cudaEvent_t event = new_event();
  OK(cudaEventRecord(event, before));
  OK(cudaStreamWaitEvent(after, event));
}

MISTAKE(stream_sync) {
  cudaStream_t stream = new_stream();
  try_capture(stream, [&] {
    if (!fixed) CULPRIT(cudaStreamSynchronize(stream));
  });
}

MISTAKE(watchdog) {
  cudaEvent_t event = new_event();
  OK(cudaEventRecord(event, new_stream()));
  const auto poll = [&] {
    pthread_setname_np(pthread_self(), "watchdog");
    CULPRIT(cudaEventQuery(event));
  };
  try_capture(
      new_stream(), [&] { std::thread(poll).join(); },
      fixed ? cudaStreamCaptureModeThreadLocal : cudaStreamCaptureModeGlobal);
}

MISTAKE(device_sync) {
  cudaStream_t other = new_stream();
  const auto wait = [&] {
    if (fixed) OK(cudaStreamSynchronize(other));
    if (!fixed) CULPRIT(cudaDeviceSynchronize());
  };
  try_capture(new_stream(), [&] { std::thread(wait).join(); }, cudaStreamCaptureModeThreadLocal);
}

MISTAKE(legacy_stream) {
  int* cell = device_ints();
  cudaStream_t blocking = nullptr;
  OK(cudaStreamCreate(&blocking));
  try_capture(blocking, [&] { CULPRIT(cudaMemsetAsync(cell, 0, 4, fixed ? blocking : nullptr)); });
}

MISTAKE(executable_destroyed) {
  cudaGraphExec_t old = spinning_executable();
  launch_and_wait(old, new_stream());
  if (fixed) OK(cudaGraphExecDestroy(old));
  try_capture(new_stream(), [&] {
    if (!fixed) CULPRIT(cudaGraphExecDestroy(old));
  });
}

MISTAKE(module_unloaded) {
  CUmodule module = nullptr;
  OK(cuModuleLoadData(&module, ".version 7.0\n.target sm_80\n.entry idle() { ret; }"));
  if (fixed) OK(cuModuleUnload(module));
  try_capture(new_stream(), [&] {
    if (!fixed) CULPRIT(cuModuleUnload(module));
  });
}

MISTAKE(launch_into_capture) {
  cudaGraphExec_t other = spinning_executable();
  cudaStream_t stream = new_stream();
  if (fixed) launch_and_wait(other, stream);
  try_capture(stream, [&] {
    if (!fixed) CULPRIT(cudaGraphLaunch(other, stream));
  });
}

MISTAKE(ended_elsewhere) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, fixed ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeGlobal));
  spin<<<1, 1, 0, stream>>>(1);
  std::thread([&] { CULPRIT(cudaStreamEndCapture(stream, &graph)); }).join();
  if (graph != nullptr) launch_and_wait(instantiate(graph), stream);
}

// In both, an error that has nothing to do with the capture comes first.
MISTAKE(malloc_after_other_error) {
  void* memory = nullptr;
  try_capture(new_stream(), [&] {
    cudaEventDestroy(nullptr);
    if (!fixed) CULPRIT(cudaMalloc(&memory, 1024));
  });
}

MISTAKE(bad_launch) {
  cudaStream_t stream = new_stream();
  try_capture(stream, [&] { CULPRIT(spin<<<1, fixed ? 1 : 4096, 0, stream>>>(1)); });
}

MISTAKE(batch_copy) {
  void* to = device_ints();
  void* from = device_ints();
  size_t bytes = 64, first = 0;
  cudaMemcpyAttributes how{cudaMemcpySrcAccessOrderStream};
  cudaStream_t stream = new_stream();
  try_capture(stream, [&] {
    if (fixed) return OK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream));
#if CUDART_VERSION >= 13000
    CULPRIT(cudaMemcpyBatchAsync(&to, &from, &bytes, 1, &how, &first, 1, stream));
#else
    CULPRIT(cudaMemcpyBatchAsync(&to, &from, &bytes, 1, &how, &first, 1, nullptr, stream));
#endif
  });
}

MISTAKE(never_ended) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  CULPRIT(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  spin<<<1, 1, 0, stream>>>(1);
  if (!fixed) return;
  OK(cudaStreamEndCapture(stream, &graph));
  launch_and_wait(instantiate(graph), stream);
}

MISTAKE(thrown_away) {
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  CULPRIT(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  spin<<<1, 1, 0, stream>>>(1);
  OK(cudaStreamEndCapture(stream, &graph));
  if (fixed) launch_and_wait(instantiate(graph), stream);
  OK(cudaGraphDestroy(graph));
}

MISTAKE(unjoined) {
  cudaStream_t stream = new_stream(), joined = new_stream(), side = new_stream();
  cudaEvent_t fork = new_event();
  try_capture(stream, [&] {
    OK(cudaEventRecord(fork, stream));
    OK(cudaStreamWaitEvent(joined, fork));
    CULPRIT(cudaStreamWaitEvent(side, fork));
    spin<<<3, 1, 0, joined>>>(1);
    spin<<<4, 1, 0, side>>>(1);
    order(joined, stream);
    if (fixed) order(side, stream);
  });
}

MISTAKE(work_after_join) {
  cudaStream_t stream = new_stream(), side = new_stream();
  cudaEvent_t fork = new_event();
  try_capture(stream, [&] {
    OK(cudaEventRecord(fork, stream));
    CULPRIT(cudaStreamWaitEvent(side, fork));
    spin<<<3, 1, 0, side>>>(1);
    if (!fixed) order(side, stream);
    spin<<<4, 1, 0, side>>>(1);
    if (fixed) order(side, stream);
  });
}

MISTAKE(wrong_stream) {
  int* cell = device_ints();
  cudaStream_t stream = new_stream();
  try_capture(stream, [&] {
    OK(cudaMemsetAsync(cell, 0, 0, stream));  // makes no node, and is no mistake
    CULPRIT(spin<<<3, 1, 0, fixed ? stream : nullptr>>>(1));
  });
  OK(cudaDeviceSynchronize());
}

MISTAKE(empty_graph) {
  int* cell = device_ints();
  cudaStream_t stream = new_stream(), other = fixed ? stream : new_stream();
  cudaGraph_t graph = capture(stream, [&] { CULPRIT(cudaMemsetAsync(cell, 0, 4, other)); });
  launch_and_wait(instantiate(graph), stream);
  OK(cudaDeviceSynchronize());
}
