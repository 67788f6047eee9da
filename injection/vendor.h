// Every function of CUPTI and of the driver that we call, found at run time. Nothing links them.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

namespace ctrace::injection {

struct Version {
  int major = 0;
  int minor = 0;
  auto operator<=>(const Version&) const = default;
  [[nodiscard]] std::string text() const { return std::to_string(major) + "." + std::to_string(minor); }
};

struct Cupti {
  std::string path;
  Version version;
  decltype(&cuptiGetResultString) get_result_string = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  CUptiResult (*subscribe_v2)(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*, void*) = nullptr;  // 13.0+
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiEnableDomain) enable_domain = nullptr;
  decltype(&cuptiGetCallbackName) get_callback_name = nullptr;
  decltype(&cuptiGetTimestamp) get_timestamp = nullptr;
  decltype(&cuptiGetGraphId) get_graph_id = nullptr;
  decltype(&cuptiGetGraphNodeId) get_node_id = nullptr;
  decltype(&cuptiGetGraphExecId) get_executable_id = nullptr;
  decltype(&cuptiGetStreamIdEx) get_stream_id = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivitySetAttribute) set_attribute = nullptr;
  decltype(&cuptiActivityEnable) enable_activity = nullptr;
  decltype(&cuptiActivityDisable) disable_activity = nullptr;
  CUptiResult (*enable_device_graphs)(uint8_t) = nullptr;  // 12.8+
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records = nullptr;

  [[nodiscard]] std::string describe(CUptiResult result) const;
};

// Any function here may be null: an older driver lacks some.
struct Driver {
  using LogCallback = void (*)(void* user, uint32_t level, char* message, size_t length);

  std::string path;
  Version version;
  CUresult (*register_log)(LogCallback, void*, void**) = nullptr;  // 12.9+
  decltype(&cuInit) init = nullptr;
  decltype(&cuDeviceGetCount) device_count = nullptr;
  decltype(&cuDeviceGetName) device_name = nullptr;
  CUresult (*function_name)(const char**, CUfunction) = nullptr;
  CUresult (*kernel_name)(const char**, CUkernel) = nullptr;
  CUresult (*function_parameter)(CUfunction, size_t, size_t*, size_t*) = nullptr;
  CUresult (*kernel_parameter)(CUkernel, size_t, size_t*, size_t*) = nullptr;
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
};

// Both throw std::runtime_error, with the cause and the remedy.
Driver load_driver();
Cupti load_cupti(const std::string& chosen_path, Version driver);

// The tables in use, set once before any callback can arrive.
void use(Cupti cupti, Driver driver, bool allow_queries);
const Cupti& cupti();
const Driver& driver();

// Calls a driver function if it exists and queries are allowed. NVIDIA does not support this inside a
// callback, so every caller can do without the answer.
bool queries_allowed();
template <class Function, class... Arguments>
bool query(Function* function, Arguments... arguments) {
  return queries_allowed() && function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

}  // namespace ctrace::injection
