// The one table of recording options. Each is a variable CUPTI_TRACE_<NAME>; most are a flag of `run` too.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ctrace {

inline constexpr std::string_view kVulkanLayer = "VK_LAYER_CUPTITRACE_kernels";
inline constexpr std::array<std::string_view, 4> kExportFormats = {"json", "json.gz", "parquet", "none"};

inline constexpr std::string_view kPreloadLibrary = "libcupti_trace_preload.so";

enum class EngineKind : uint8_t { kCupti, kLight };
std::string_view name_of(EngineKind engine);

enum class GraphTrace : uint8_t { kSampled, kNode, kGraph };
std::string_view name_of(GraphTrace mode);

struct OriginKinds {
  bool nvtx = true;
  bool native = true;
  bool python = true;
};

enum class CaptureRange : uint8_t { kWholeRun, kProfilerApi, kNvtx, kCtl };

// When launches are recorded.
struct WindowOptions {
  std::chrono::nanoseconds delay{};
  std::chrono::nanoseconds duration{};  // 0: without an end
  CaptureRange capture_range = CaptureRange::kWholeRun;
  std::string nvtx_range;  // NAME or NAME@DOMAIN
  uint64_t ranges = 1;     // how many are kept
  bool ends_with_range = true;
};

struct RecordingOptions {
  std::string output;  // a pattern for expand_output_name(); empty for the default
  EngineKind engine = EngineKind::kCupti;
  GraphTrace graph_trace = GraphTrace::kSampled;
  uint64_t sample_every = 0;  // 0: the default, increasing interval
  uint64_t locate = 0;        // every Nth node gets a marker kernel in all replays; 0 for none
  uint64_t instrumented_copy_memory = uint64_t{256} << 20U;
  std::string metrics;
  std::chrono::nanoseconds counters{};  // their interval; 0 for none
  WindowOptions window;
  uint64_t max_size = uint64_t{2} << 30U;
  std::string export_format = "json";
  bool driver_queries = true;
  bool arguments = true;
  OriginKinds origins;
  bool recompile = false;
  bool allocation_lines = false;
  std::string cupti;
  std::string run_id;
  bool finish = true;
};

struct Option {
  std::string_view name;   // in capitals, as in the variable
  std::string_view flags;  // as CLI11 takes them; empty if the option is only a variable
  std::string_view value_name;
  std::string_view help;
  // Throws std::invalid_argument, saying what was expected.
  void (*parse)(std::string_view value, RecordingOptions& options);
  std::string_view flag_value{};  // for a flag that needs no value: the value that it implies
  bool may_take_value = false;    // such a flag also accepts --flag=VALUE

  [[nodiscard]] std::string variable() const;
};

std::span<const Option> recording_options();

struct EnvironmentOptions {
  RecordingOptions options;
  std::vector<std::string> errors;    // values that were refused, and so left at their defaults
  std::vector<std::string> warnings;  // unknown variables with our prefix
};

// `environment` is a null-terminated list of NAME=VALUE, such as `environ`.
EnvironmentOptions read_options(const char* const* environment);

}  // namespace ctrace
