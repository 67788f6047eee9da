// The functions of CUPTI that we call.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

#include "injection/cupti/quirks.h"

namespace ctrace::injection {

struct Cupti {
  std::string path;
  Version version;
  Quirks quirks{};
  void* library = nullptr;
  decltype(&cuptiGetResultString) get_result_string = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  CUptiResult (*subscribe_v2)(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*, void*) = nullptr;  // 13.0+
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiEnableCallback) enable_callback = nullptr;
  decltype(&cuptiEnableDomain) enable_domain = nullptr;
  decltype(&cuptiGetCallbackName) get_callback_name = nullptr;
  decltype(&cuptiGetTimestamp) get_timestamp = nullptr;
  decltype(&cuptiGetGraphId) get_graph_id = nullptr;
  decltype(&cuptiGetGraphNodeId) get_node_id = nullptr;
  decltype(&cuptiGetGraphExecId) get_executable_id = nullptr;
  decltype(&cuptiGetStreamIdEx) get_stream_id = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers = nullptr;
  decltype(&cuptiActivityGetAttribute) get_attribute = nullptr;
  decltype(&cuptiActivitySetAttribute) set_attribute = nullptr;
  decltype(&cuptiActivityEnable) enable_activity = nullptr;
  decltype(&cuptiActivityDisable) disable_activity = nullptr;
  CUptiResult (*enable_device_graphs)(uint8_t) = nullptr;  // 12.8+
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records = nullptr;

  [[nodiscard]] std::string describe(CUptiResult result) const;
};

// Throws std::runtime_error, with the cause and the remedy.
Cupti load_cupti(const std::string& chosen_path, Version driver);

}  // namespace ctrace::injection
