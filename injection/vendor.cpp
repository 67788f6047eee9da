#include "injection/vendor.h"

#include <dlfcn.h>
#include <link.h>

#include <stdexcept>
#include <utility>

#include "injection/cupti_search.h"

namespace ctrace::injection {
namespace {

// The first to have cuptiGetGraphExecId, and the last major version whose record layouts we know.
constexpr Version kOldestCupti{.major = 12, .minor = 3};
constexpr int kNewestMajor = 13;

struct Tables {
  Cupti cupti;
  Driver driver;
  bool allow_queries;
};
const Tables* tables = nullptr;

template <class Function>
bool find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

std::string path_of(void* library) {
  const link_map* map = nullptr;
  return dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

// Up to 12.9 the number counts API revisions; from 13.0 it reads xxyyzz.
Version version_of_cupti(uint32_t api) {
  const int value = static_cast<int>(api);
  if (value >= 130000) return {.major = value / 10000, .minor = value / 100 % 100};
  if (value >= 19) return {.major = 12, .minor = value == 19 ? 0 : std::min(value - 18, 9)};
  return {.major = 11, .minor = 0};
}

Cupti bind_cupti(void* library) {
  Cupti api{.path = path_of(library), .version = {}};
  const auto need = [&](const char* name, auto*& function) {
    if (!find(library, name, function))
      throw std::runtime_error(api.path + " is not a usable CUPTI: it has no " + name);
  };
  decltype(&cuptiGetVersion) get_version = nullptr;
  need("cuptiGetVersion", get_version);
  uint32_t number = 0;
  get_version(&number);
  api.version = version_of_cupti(number);
  if (api.version < kOldestCupti || api.version.major > kNewestMajor) {
    throw std::runtime_error(api.path + " is CUPTI " + api.version.text() +
                             ", and this cupti-trace works with " + kOldestCupti.text() + " to " +
                             std::to_string(kNewestMajor) + ".x");
  }
  need("cuptiGetResultString", api.get_result_string);
  need("cuptiSubscribe", api.subscribe);
  need("cuptiEnableCallback", api.enable_callback);
  need("cuptiEnableDomain", api.enable_domain);
  need("cuptiGetCallbackName", api.get_callback_name);
  need("cuptiGetTimestamp", api.get_timestamp);
  need("cuptiGetGraphId", api.get_graph_id);
  need("cuptiGetGraphNodeId", api.get_node_id);
  need("cuptiGetGraphExecId", api.get_executable_id);
  need("cuptiGetStreamIdEx", api.get_stream_id);
  need("cuptiActivityRegisterCallbacks", api.register_buffers);
  need("cuptiActivitySetAttribute", api.set_attribute);
  need("cuptiActivityEnable", api.enable_activity);
  need("cuptiActivityDisable", api.disable_activity);
  need("cuptiActivityFlushAll", api.flush);
  need("cuptiActivityGetNextRecord", api.next_record);
  need("cuptiActivityGetNumDroppedRecords", api.dropped_records);
  find(library, "cuptiSubscribe_v2", api.subscribe_v2);
  find(library, "cuptiActivityEnableDeviceGraph", api.enable_device_graphs);
  return api;
}

void* open_library(const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }

Cupti load_cupti_at(const std::string& path) {
  void* library = open_library(path);
  if (library == nullptr) throw std::runtime_error(std::string("cannot load CUPTI: ") + dlerror());
  return bind_cupti(library);
}

}  // namespace

std::string Cupti::describe(CUptiResult result) const {
  const char* name = nullptr;
  return get_result_string(result, &name) == CUPTI_SUCCESS && name != nullptr ? name : std::to_string(result);
}

Driver load_driver() {
  void* library = open_library("libcuda.so.1");
  if (library == nullptr) {
    throw std::runtime_error(
        "no NVIDIA driver: libcuda.so.1 cannot be loaded. Install the driver; in a container, "
        "start it with access to the GPU");
  }
  Driver api{.path = path_of(library), .version = {}};
  decltype(&cuDriverGetVersion) get_version = nullptr;
  int number = 0;
  if (!find(library, "cuDriverGetVersion", get_version) || get_version(&number) != CUDA_SUCCESS) {
    throw std::runtime_error("no NVIDIA driver: " + api.path +
                             " is only a stub. Take its folder off LD_LIBRARY_PATH");
  }
  api.version = {.major = number / 1000, .minor = number % 1000 / 10};
  find(library, "cuLogsRegisterCallback", api.register_log);
  find(library, "cuInit", api.init);
  find(library, "cuDeviceGetCount", api.device_count);
  find(library, "cuDeviceGetName", api.device_name);
  find(library, "cuFuncGetName", api.function_name);
  find(library, "cuKernelGetName", api.kernel_name);
  find(library, "cuFuncGetParamInfo", api.function_parameter);
  find(library, "cuKernelGetParamInfo", api.kernel_parameter);
  find(library, "cuGraphNodeGetType", api.node_type);
  find(library, "cuGraphNodeGetDependencies_v2", api.node_dependencies);
  find(library, "cuGraphKernelNodeGetParams_v2", api.kernel_node_params);
  find(library, "cuGraphKernelNodeGetAttribute", api.kernel_node_attribute);
  find(library, "cuGraphMemcpyNodeGetParams", api.copy_node_params);
  find(library, "cuGraphMemAllocNodeGetParams", api.allocation_node_params);
  find(library, "cuGraphBatchMemOpNodeGetParams", api.batch_node_params);
  find(library, "cuGraphExternalSemaphoresSignalNodeGetParams", api.signal_node_params);
  find(library, "cuGraphExternalSemaphoresWaitNodeGetParams", api.wait_node_params);
  find(library, "cuStreamIsCapturing", api.capture_status);
  find(library, "cuPointerGetAttributes", api.pointer_attributes);
  return api;
}

Cupti load_cupti(const std::string& chosen_path, Version driver) {
  // Two copies of CUPTI in one process would compete for the driver.
  if (const std::string loaded = loaded_cupti(); !loaded.empty()) return load_cupti_at(loaded);
  if (!chosen_path.empty()) return load_cupti_at(chosen_path);
  std::string refusals;
  for (const std::string& path : cupti_candidates(std::min(driver.major, kNewestMajor))) {
    void* library = open_library(path);
    if (library == nullptr) continue;
    try {
      return bind_cupti(library);
    } catch (const std::runtime_error& error) {
      refusals += std::string(" (") + error.what() + ")";
      dlclose(library);
    }
  }
  throw std::runtime_error(
      "no libcupti found for a CUDA " + driver.text() + " driver" + refusals +
      ". Install the CUDA toolkit's cuda-cupti package or the nvidia-cuda-cupti wheel, or "
      "name the file in CUPTI_TRACE_CUPTI");
}

void use(Cupti cupti, Driver driver, bool allow_queries) {
  tables = new Tables{.cupti = std::move(cupti), .driver = std::move(driver), .allow_queries = allow_queries};
}

const Cupti& cupti() { return tables->cupti; }
const Driver& driver() { return tables->driver; }
bool queries_allowed() { return tables->allow_queries; }

}  // namespace ctrace::injection
