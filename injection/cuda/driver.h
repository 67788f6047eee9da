// The functions of the driver that we call.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

namespace ctrace::injection {

struct Version {
  int major = 0;
  int minor = 0;
  auto operator<=>(const Version&) const = default;
  [[nodiscard]] std::string text() const { return std::to_string(major) + "." + std::to_string(minor); }
};

// Any function here may be null: an older driver lacks some.
struct Driver {
  using LogCallback = void (*)(void* user, uint32_t level, char* message, size_t length);

  void* library = nullptr;
  std::string path;
  Version version;
  CUresult (*register_log)(LogCallback, void*, void**) = nullptr;  // 12.9+
  decltype(&cuInit) init = nullptr;
  decltype(&cuDeviceGetCount) device_count = nullptr;
  decltype(&cuDeviceGetName) device_name = nullptr;
  decltype(&cuDeviceGetAttribute) device_attribute = nullptr;
  decltype(&cuCtxGetDevice) current_device = nullptr;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode = nullptr;
  CUresult (*function_name)(const char**, CUfunction) = nullptr;
  CUresult (*kernel_name)(const char**, CUkernel) = nullptr;
  CUresult (*function_parameter)(CUfunction, size_t, size_t*, size_t*) = nullptr;
  CUresult (*kernel_parameter)(CUkernel, size_t, size_t*, size_t*) = nullptr;
  CUresult (*function_module)(CUmodule*, CUfunction) = nullptr;
  CUresult (*kernel_library)(CUlibrary*, CUkernel) = nullptr;
  decltype(&cuGraphNodeGetType) node_type = nullptr;
  CUresult (*node_dependencies)(CUgraphNode, CUgraphNode*, CUgraphEdgeData*, size_t*) = nullptr;
  CUresult (*kernel_node_params)(CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v2*) = nullptr;
  decltype(&cuGraphKernelNodeGetAttribute) kernel_node_attribute = nullptr;
  decltype(&cuGraphMemcpyNodeGetParams) copy_node_params = nullptr;
  decltype(&cuGraphMemAllocNodeGetParams) allocation_node_params = nullptr;
  decltype(&cuGraphBatchMemOpNodeGetParams) batch_node_params = nullptr;
  decltype(&cuGraphExternalSemaphoresSignalNodeGetParams) signal_node_params = nullptr;
  decltype(&cuGraphExternalSemaphoresWaitNodeGetParams) wait_node_params = nullptr;
  decltype(&cuStreamIsCapturing) capture_status = nullptr;
  decltype(&cuPointerGetAttributes) pointer_attributes = nullptr;
  CUresult (*memory_info)(size_t* free, size_t* total) = nullptr;
};

// While this thread calls the driver for our own ends, outside a callback.
inline thread_local bool makes_own_calls = false;

// Throws std::runtime_error, with the cause and the remedy.
Driver load_driver();

// Calls a driver function if it is there. NVIDIA does not support this inside a callback, so every caller can
// do without the answer.
template <class Function, class... Arguments>
bool query(Function* function, Arguments... arguments) {
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

}  // namespace ctrace::injection
