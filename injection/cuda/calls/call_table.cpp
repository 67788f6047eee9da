#include "injection/cuda/calls/call_table.h"

#include <algorithm>
#include <array>

namespace ctrace::injection {

namespace {

bool holds_any(std::string_view name, std::span<const std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace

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
         !holds_any(written, kOnlyRead);
}

bool is_watched_call(std::string_view written) {
  static constexpr auto kTrivial = std::to_array<std::string_view>(
      {"Get", "IsCapturing", "Peek", "Current", "SetDevice", "SetAttribute", "Occupancy", "CallConfiguration",
       "TensorMap", "CaptureMode", "ChannelDesc", "cudaRegister", "cudaUnregister", "cudaInitModule",
       "cuInit", "cuLogs"});
  return written.starts_with("cu") && !holds_any(written, kTrivial);
}

bool takes_origin_early(std::string_view written) {
  static constexpr auto kParts = std::to_array<std::string_view>(
      {"Synchronize", "Free", "Malloc", "MemAlloc", "GraphAdd", "GraphInstantiate", "GraphExecUpdate",
       "GraphExecDestroy", "EndCapture", "cuMemcpyDtoH", "StreamDestroy", "CtxDestroy", "DeviceReset",
       "Unload"});
  return written == "cudaMemcpy" || (holds_any(written, kParts) && !written.ends_with("Async"));
}

bool may_change_graphs(std::string_view written) {
  static constexpr auto kParts = std::to_array<std::string_view>({"Graph", "Captur", "Recaptur"});
  static constexpr auto kHarmless =
      std::to_array<std::string_view>({"Get", "FindInClone", "DebugDotPrint", "Graphics", "IsCapturing",
                                       "CaptureMode", "GraphMemAttribute", "ToCig"});
  return holds_any(written, kParts) && !holds_any(written, kHarmless);
}

bool counts_own_time(std::string_view written) {
  static constexpr auto kParts = std::to_array<std::string_view>({"Graph", "apture", "Synchronize", "DtoH"});
  return written == "cudaMemcpy" || holds_any(written, kParts);
}

}  // namespace ctrace::injection
