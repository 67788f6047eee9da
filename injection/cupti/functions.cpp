#include "injection/cupti/functions.h"

#include <stdexcept>

#include "injection/cupti/search.h"
#include "injection/host/libraries.h"

namespace ctrace::injection {
namespace {

Cupti bind_cupti(void* library) {
  Cupti api{.path = path_of(library), .version = {}, .library = library};
  const auto need = [&](const char* name, auto*& function) {
    if (!find_function(library, name, function))
      throw std::runtime_error(api.path + " is not a usable CUPTI: it lacks the function " + name);
  };
  decltype(&cuptiGetVersion) get_version = nullptr;
  need("cuptiGetVersion", get_version);
  uint32_t number = 0;
  get_version(&number);
  api.version = version_of_cupti(number);
  if (const auto range = supported_range_if_outside(api.version))
    throw std::runtime_error(api.path + " is CUPTI " + api.version.text() +
                             ", but this version of cupti-trace supports CUPTI " + *range);
  api.quirks = quirks_of(api.version);
  need("cuptiGetResultString", api.get_result_string);
  need("cuptiSubscribe", api.subscribe);
  need("cuptiUnsubscribe", api.unsubscribe);
  need("cuptiEnableCallback", api.enable_callback);
  need("cuptiEnableDomain", api.enable_domain);
  need("cuptiGetCallbackName", api.get_callback_name);
  need("cuptiGetTimestamp", api.get_timestamp);
  need("cuptiGetGraphId", api.get_graph_id);
  need("cuptiGetGraphNodeId", api.get_node_id);
  need("cuptiGetGraphExecId", api.get_executable_id);
  need("cuptiGetStreamIdEx", api.get_stream_id);
  need("cuptiActivityRegisterCallbacks", api.register_buffers);
  need("cuptiActivityGetAttribute", api.get_attribute);
  need("cuptiActivitySetAttribute", api.set_attribute);
  need("cuptiActivityEnable", api.enable_activity);
  need("cuptiActivityDisable", api.disable_activity);
  need("cuptiActivityFlushAll", api.flush);
  need("cuptiActivityGetNextRecord", api.next_record);
  need("cuptiActivityGetNumDroppedRecords", api.dropped_records);
  find_function(library, "cuptiSubscribe_v2", api.subscribe_v2);
  find_function(library, "cuptiActivityEnableDeviceGraph", api.enable_device_graphs);
  return api;
}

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

Cupti load_cupti(const std::string& chosen_path, Version driver) {
  // Two copies of CUPTI in one process would compete for the driver.
  if (const std::string loaded = loaded_cupti(); !loaded.empty()) return load_cupti_at(loaded);
  if (!chosen_path.empty()) return load_cupti_at(chosen_path);
  std::string refusals;
  for (const std::string& path : cupti_candidates(std::min(driver.major, kNewestCuptiMajor))) {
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
      "set CUPTI_TRACE_CUPTI to the library's path");
}

}  // namespace ctrace::injection
