#include "injection/calls/call_table.h"

#include <algorithm>
#include <array>

namespace ctrace::injection {

CallName parse_call_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  CallName parsed{.written = std::string(name.substr(0, name.find('_'))), .versioned = std::string(name)};
  for (const std::string_view suffix : {"_ptsz", "_ptds"}) {
    const size_t at = parsed.versioned.find(suffix);
    if (at == std::string::npos) continue;
    parsed.versioned.erase(at, suffix.size());
    parsed.per_thread_stream = true;
  }
  return parsed;
}

const CallHandler* find_handler(std::string_view versioned) {
  for (const auto table :
       {node_calls(), graph_calls(), capture_calls(), stream_calls(), executable_calls(), memory_calls()}) {
    const auto row = std::ranges::find(table, versioned, &CallHandler::name);
    if (row != table.end()) return &*row;
  }
  return nullptr;
}

bool is_recorded_runtime_call(std::string_view written) {
  static constexpr auto kOnlyRead =
      std::to_array<std::string_view>({"Get", "FindInClone", "DebugDotPrint", "Graphics"});
  static constexpr auto kFamilies = std::to_array<std::string_view>({"cudaGraph",
                                                                     "cudaUserObject",
                                                                     "cudaLaunch",
                                                                     "cudaMemcpy",
                                                                     "cudaMemset",
                                                                     "cudaMalloc",
                                                                     "cudaFree",
                                                                     "cudaHostAlloc",
                                                                     "cudaHostRegister",
                                                                     "cudaHostUnregister",
                                                                     "cudaStreamBeginCapture",
                                                                     "cudaStreamEndCapture",
                                                                     "cudaStreamUpdateCapture",
                                                                     "cudaStreamWaitEvent",
                                                                     "cudaEventRecord",
                                                                     "cudaSignalExternalSemaphores",
                                                                     "cudaWaitExternalSemaphores",
                                                                     "cudaStreamSynchronize",
                                                                     "cudaEventSynchronize",
                                                                     "cudaDeviceSynchronize",
                                                                     "cudaDeviceReset",
                                                                     "cudaDeviceGraphMemTrim"});
  return std::ranges::any_of(kFamilies, [&](std::string_view start) { return written.starts_with(start); }) &&
         std::ranges::none_of(
             kOnlyRead, [&](std::string_view part) { return written.find(part) != std::string_view::npos; });
}

bool is_watched_call(std::string_view written) {
  static constexpr auto kTrivial = std::to_array<std::string_view>(
      {"Get", "IsCapturing", "Peek", "Current", "SetDevice", "SetAttribute", "Occupancy", "CallConfiguration",
       "TensorMap", "CaptureMode", "ChannelDesc", "cudaRegister", "cudaUnregister", "cudaInitModule",
       "cuInit", "cuLogs"});
  return written.starts_with("cu") && std::ranges::none_of(kTrivial, [&](std::string_view part) {
           return written.find(part) != std::string_view::npos;
         });
}

bool may_wait(std::string_view written) {
  return written.ends_with("Synchronize") || written == "cudaMemcpy" || written == "cuMemcpyDtoH" ||
         written.ends_with("Free") || written.ends_with("FreeHost");
}

}  // namespace ctrace::injection
