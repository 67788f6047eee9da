// A mistake is two scenes: NAME makes it, and NAME_fixed does the same work properly.
#pragma once

#include <unistd.h>

#include "scene.cuh"

#define MISTAKE(name)                           \
  static void mistake_##name(bool fixed);       \
  SCENE(name) { mistake_##name(false); }        \
  SCENE(name##_fixed) { mistake_##name(true); } \
  static void mistake_##name([[maybe_unused]] bool fixed)

// Marks the call that a finding should name.
#define CULPRIT(...) (fact("line", __LINE__), fact("thread", gettid()), __VA_ARGS__)

// Captures with a kernel before and after `body`, and replays the graph if there is one.
template <class Body>
void try_capture(cudaStream_t stream, Body body, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, mode));
  spin<<<1, 1, 0, stream>>>(1);
  body();
  spin<<<2, 1, 0, stream>>>(1);
  if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) launch_and_wait(instantiate(graph), stream);
}
