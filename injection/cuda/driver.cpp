#include "injection/cuda/driver.h"

#include <stdexcept>

#include "injection/host/libraries.h"

namespace ctrace::injection {

Driver load_driver() {
  void* library = open_library("libcuda.so.1");
  if (library == nullptr) {
    throw std::runtime_error(
        "no NVIDIA driver: libcuda.so.1 cannot be loaded. Install the driver; in a container, "
        "start it with access to the GPU");
  }
  Driver api{.library = library, .path = path_of(library), .version = {}};
  decltype(&cuDriverGetVersion) get_version = nullptr;
  int number = 0;
  if (!find_function(library, "cuDriverGetVersion", get_version) || get_version(&number) != CUDA_SUCCESS) {
    throw std::runtime_error("no NVIDIA driver: " + api.path +
                             " is only a stub. Remove its folder from LD_LIBRARY_PATH");
  }
  api.version = {.major = number / 1000, .minor = number % 1000 / 10};
  find_function(library, "cuLogsRegisterCallback", api.register_log);
  find_function(library, "cuInit", api.init);
  find_function(library, "cuDeviceGetCount", api.device_count);
  find_function(library, "cuDeviceGetName", api.device_name);
  find_function(library, "cuDeviceGetAttribute", api.device_attribute);
  find_function(library, "cuCtxGetDevice", api.current_device);
  find_function(library, "cuThreadExchangeStreamCaptureMode", api.exchange_capture_mode);
  find_function(library, "cuFuncGetName", api.function_name);
  find_function(library, "cuKernelGetName", api.kernel_name);
  find_function(library, "cuFuncGetParamInfo", api.function_parameter);
  find_function(library, "cuKernelGetParamInfo", api.kernel_parameter);
  find_function(library, "cuFuncGetModule", api.function_module);
  find_function(library, "cuKernelGetLibrary", api.kernel_library);
  find_function(library, "cuGraphNodeGetType", api.node_type);
  find_function(library, "cuGraphNodeGetDependencies_v2", api.node_dependencies);
  find_function(library, "cuGraphKernelNodeGetParams_v2", api.kernel_node_params);
  find_function(library, "cuGraphKernelNodeGetAttribute", api.kernel_node_attribute);
  find_function(library, "cuGraphMemcpyNodeGetParams", api.copy_node_params);
  find_function(library, "cuGraphMemAllocNodeGetParams", api.allocation_node_params);
  find_function(library, "cuGraphBatchMemOpNodeGetParams", api.batch_node_params);
  find_function(library, "cuGraphExternalSemaphoresSignalNodeGetParams", api.signal_node_params);
  find_function(library, "cuGraphExternalSemaphoresWaitNodeGetParams", api.wait_node_params);
  find_function(library, "cuStreamIsCapturing", api.capture_status);
  find_function(library, "cuPointerGetAttributes", api.pointer_attributes);
  find_function(library, "cuMemGetInfo_v2", api.memory_info);
  return api;
}

}  // namespace ctrace::injection
