// Kernel parameters, from any of the structs and argument lists that hold them.
#pragma once

#include <cuda.h>

#include "recording/node_params.h"

namespace ctrace::injection {

struct CudaState;

// The runtime's structs, cudaKernelNodeParamsV2 among them, arrive here as the driver's: the runtime converts
// them, and its own `func` is only a host address.
struct KernelLaunch {
  CUfunction function = nullptr;  // or a CUkernel
  Dim3 grid{};
  Dim3 block{};
  uint32_t shared_memory = 0;
  void** kernel_params = nullptr;
  void** extra = nullptr;
  CUcontext context = nullptr;
  const char* symbol = nullptr;  // the engine's name for it, if it has one
  LaunchAttributes attributes{};
};

template <class Params>
KernelLaunch kernel_launch(const Params& params, CUcontext current) {
  KernelLaunch launch{.grid = {.x = params.gridDimX, .y = params.gridDimY, .z = params.gridDimZ},
                      .block = {.x = params.blockDimX, .y = params.blockDimY, .z = params.blockDimZ},
                      .shared_memory = params.sharedMemBytes,
                      .context = current};
  if constexpr (requires { params.f; }) launch.function = params.f;
  if constexpr (requires { params.func; }) launch.function = params.func;
  if constexpr (requires { params.kernelParams; }) launch.kernel_params = params.kernelParams;
  if constexpr (requires { params.extra; }) launch.extra = params.extra;
  // The driver ignores these two when it is given a function.
  if constexpr (requires { params.kern; }) {
    if (launch.function == nullptr) {
      launch.function = reinterpret_cast<CUfunction>(params.kern);
      if (params.ctx != nullptr) launch.context = params.ctx;
    }
  }
  return launch;
}

// For a call that succeeded. If `node` is given, the driver is asked for what it resolved or the node
// inherited.
KernelNode decode_kernel(CudaState& cuda, const KernelLaunch& launch, CUgraphNode node);
// The same, for a launch that was captured from that stream into that graph.
KernelNode decode_captured_kernel(CudaState& cuda, const KernelLaunch& launch, CUgraphNode node,
                                  GraphId graph, Address stream);

}  // namespace ctrace::injection
