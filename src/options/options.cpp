#include "options/options.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "options/output_name.h"
#include "options/values.h"

namespace ctrace {
namespace {

constexpr std::string_view kPrefix = "CUPTI_TRACE_";
constexpr std::array<std::string_view, 2> kEngineNames = {"cupti", "light"};
constexpr std::array<std::string_view, 3> kGraphTraceNames = {"sampled", "node", "graph"};

OriginKinds parse_origins(std::string_view list) {
  constexpr std::array<std::string_view, 5> kWords = {"nvtx", "native", "python", "all", "none"};
  std::array<bool, kWords.size()> given{};
  for (size_t start = 0, comma = 0; comma != std::string_view::npos; start = comma + 1) {
    comma = list.find(',', start);
    given[choose(list.substr(start, comma - start), kWords)] = true;
  }
  const auto [nvtx, native, python, all, none] = given;
  if (none && (nvtx || native || python || all))
    throw std::invalid_argument("none cannot be combined with other values");
  return {.nvtx = nvtx || all, .native = native || all, .python = python || all};
}

void parse_capture_range(std::string_view value, WindowOptions& window) {
  constexpr std::array<std::string_view, 4> kWords = {"none", "cudaprofilerapi", "nvtx", "ctl"};
  constexpr std::string_view kNamed = "nvtx:";
  const bool named = lower_case(value).starts_with(kNamed);
  if (!named && std::ranges::find(kWords, lower_case(value)) == kWords.end())
    throw std::invalid_argument("expected cudaProfilerApi, nvtx:NAME, ctl or none");
  window.capture_range = named ? CaptureRange::kNvtx : static_cast<CaptureRange>(choose(value, kWords));
  if (named) window.nvtx_range = value.substr(kNamed.size());
}

void parse_capture_range_end(std::string_view value, WindowOptions& window) {
  constexpr std::string_view kCounted = "repeat:";
  const std::string word = lower_case(value);
  if (word != "stop" && word != "none" && word != "repeat" && !word.starts_with(kCounted))
    throw std::invalid_argument(
        "expected stop, repeat, repeat:N or none; cupti-trace never ends the program");
  window.ends_with_range = word != "none";
  window.ranges = word == "repeat" ? UINT64_MAX : 1;
  if (word.starts_with(kCounted)) window.ranges = parse_count(value.substr(kCounted.size()));
}

uint64_t parse_max_size(std::string_view value) {
  constexpr uint64_t kSmallest = 4'000'000;  // so that both 4M and 4MB will do
  if (value == "0" || lower_case(value) == "none") return UINT64_MAX;
  if (parse_size(value) < kSmallest) throw std::invalid_argument("expected at least 4MB, or none");
  return parse_size(value);
}

uint64_t parse_locate(std::string_view value) {
  const bool is_number = value != "0" && value.find_first_of("0123456789") != std::string_view::npos;
  return is_number ? parse_count(value) : static_cast<uint64_t>(parse_switch(value));
}

std::chrono::nanoseconds parse_counters(std::string_view value) {
  using std::chrono::microseconds;
  if (value.size() == 1 || value.find_first_of("0123456789") == std::string_view::npos)
    return microseconds(parse_switch(value) ? 2 : 0);
  const std::chrono::nanoseconds interval = parse_time(value);
  if (interval < microseconds(1) || interval > microseconds(200))
    throw std::invalid_argument("expected an interval from 1us to 200us");
  return interval;
}

constexpr auto kOptions = std::to_array<Option>({
    {"OUTPUT", "-o,--output", "NAME",
     "Write the recording to NAME.ctrace/ and the timeline to NAME.json. In NAME, %p is the process id, %h "
     "the host name, %q{VAR} an environment variable and %% a percent sign [default: the program's name and "
     "the next free number]",
     [](std::string_view value, RecordingOptions& options) {
       expand_output_name(value, 0);
       options.output = value;
     }},
    {"ENGINE", "--engine", "cupti|light",
     "How to trace. The light engine does not use CUPTI, so it has less overhead and works alongside other "
     "profilers, but it does not time kernels, copies and memsets launched outside graphs [default: cupti]",
     [](std::string_view value, RecordingOptions& options) {
       options.engine = static_cast<EngineKind>(choose(value, kEngineNames));
     }},
    {"LOCATE", "--locate", "N",
     "Find the node that faults or hangs, by adding a marker kernel for each node in every replay; "
     "--locate=N adds one for every Nth node",
     [](std::string_view value, RecordingOptions& options) { options.locate = parse_locate(value); }, "1",
     true},
    {"COUNTERS", "--counters", "INTERVAL",
     "Measure DRAM throughput and SM and tensor core activity during the replays that get per-node times "
     "[default interval: 2us]",
     [](std::string_view value, RecordingOptions& options) { options.counters = parse_counters(value); },
     "on", true},
    {"METRICS", "--metrics", "FILE",
     "Keep FILE updated with launch counts, replay times and failures, in the Prometheus text format",
     [](std::string_view value, RecordingOptions& options) { options.metrics = value; }},
    {"GRAPH_TRACE", "--graph-trace,--cuda-graph-trace", "sampled|node|graph",
     "Which replays get per-node times: a sample of them (sampled), all (node) or none (graph). The total "
     "time of every replay is recorded in each mode [default: sampled]",
     [](std::string_view value, RecordingOptions& options) {
       options.graph_trace = static_cast<GraphTrace>(choose(value, kGraphTraceNames));
     }},
    {"SAMPLE_EVERY", "--sample-every", "N",
     "Record per-node times for every Nth launch of each executable graph [default: often at first, then "
     "less often, down to 1 launch in 1000]",
     [](std::string_view value, RecordingOptions& options) { options.sample_every = parse_count(value); }},
    {"DELAY", "-y,--delay", "TIME",
     "Wait this long before recording launches. Graph building is always recorded [default: 0]",
     [](std::string_view value, RecordingOptions& options) { options.window.delay = parse_time(value); }},
    {"DURATION", "-d,--duration", "TIME",
     "Stop recording launches after this long. The program keeps running [default: record until it exits]",
     [](std::string_view value, RecordingOptions& options) { options.window.duration = parse_time(value); }},
    {"CAPTURE_RANGE", "-c,--capture-range", "cudaProfilerApi|nvtx:NAME[@DOMAIN]|ctl",
     "Record launches only between cudaProfilerStart and cudaProfilerStop, inside an NVTX range, or after "
     "`cupti-trace ctl RECORDING start` [default: none, which records the whole run]",
     [](std::string_view value, RecordingOptions& options) { parse_capture_range(value, options.window); }},
    {"NVTX_CAPTURE", "-p,--nvtx-capture", "NAME[@DOMAIN]",
     "The NVTX range for --capture-range=nvtx, written as for Nsight Systems",
     [](std::string_view value, RecordingOptions& options) { options.window.nvtx_range = value; }},
    {"CAPTURE_RANGE_END", "--capture-range-end", "stop|repeat[:N]|none",
     "What to do when a capture range ends: stop recording (stop), record every later range too (repeat), "
     "record N ranges in all (repeat:N), or keep recording (none) [default: stop]",
     [](std::string_view value, RecordingOptions& options) {
       parse_capture_range_end(value, options.window);
     }},
    {"MAX_SIZE", "--max-size", "SIZE|none",
     "Limit each process's recording to this size. At the limit, the oldest launches are overwritten "
     "[default: 2GiB]",
     [](std::string_view value, RecordingOptions& options) { options.max_size = parse_max_size(value); }},
    {"TWIN_MEMORY", "--twin-memory", "SIZE",
     "Limit the GPU memory for the instrumented copies of graphs that --engine=light and --locate create "
     "[default: 256MiB]",
     [](std::string_view value, RecordingOptions& options) {
       constexpr uint64_t kMost = uint64_t{64} << 30U;
       if (parse_size(value) < 1'000'000 || parse_size(value) > kMost)
         throw std::invalid_argument("expected from 1MB to 64GiB");
       options.instrumented_copy_memory = parse_size(value);
     }},
    {"ORIGINS", "--origins", "nvtx,native,python|none",
     "What to record as the source location of each node, capture, allocation and failure: NVTX ranges, the "
     "native stack, the Python stack [default: all three]",
     [](std::string_view value, RecordingOptions& options) { options.origins = parse_origins(value); }},
    {"RECOMPILE", "--recompile", "on|off",
     "Make torch.compile recompile into an empty, private cache, so that every compiled kernel gets its "
     "exact source line and module",
     [](std::string_view value, RecordingOptions& options) { options.recompile = parse_switch(value); },
     "on"},
    {"ALLOCATION_LINES", "--allocation-lines", "on|off",
     "Record the source line of every PyTorch or CuPy allocation, including those that repeat at each step",
     [](std::string_view value, RecordingOptions& options) {
       options.allocation_lines = parse_switch(value);
     },
     "on"},
    {"EXPORT", "--export", "json|json.gz|parquet|none",
     "The format to export next to the recording when the program exits [default: json, or json.gz if NAME "
     "ends in .json.gz]",
     [](std::string_view value, RecordingOptions& options) {
       options.export_format = kExportFormats[choose(value, kExportFormats)];
     }},
    {"DRIVER_QUERIES", "--driver-queries", "on|off",
     "Query the driver for details that a CUDA call's arguments lack: kernel names, argument sizes and "
     "inherited attributes [default: on]",
     [](std::string_view value, RecordingOptions& options) { options.driver_queries = parse_switch(value); }},
    {"ARGUMENTS", "--no-arguments", "on|off",
     "Do not record kernel arguments, command-line arguments, or the Python variables that are used to label "
     "graphs",
     [](std::string_view value, RecordingOptions& options) { options.arguments = parse_switch(value); },
     "off"},
    {"CUPTI", "--cupti", "FILE",
     "The libcupti to load if the program has not loaded one itself [default: search for it]",
     [](std::string_view value, RecordingOptions& options) { options.cupti = value; }},
    {"RUN_ID", "", "TEXT", "Processes with the same id share a recording",
     [](std::string_view value, RecordingOptions& options) { options.run_id = value; }},
    {"FINISH", "", "on|off",
     "Whether the last process to exit finishes and exports the recording [default: on]",
     [](std::string_view value, RecordingOptions& options) { options.finish = parse_switch(value); }},
});

std::string unknown_variable_text(std::string_view variable) {
  std::vector<std::string> names(kOptions.size());
  std::ranges::transform(kOptions, names.begin(), &Option::name);
  const std::string meant = nearest(variable.substr(kPrefix.size()), names);
  return std::string(variable) + " is not an option, and is ignored; " +
         (meant.empty() ? "`cupti-trace run --help` lists the options"
                        : "did you mean " + std::string(kPrefix) + meant + "?");
}

void reconcile(EnvironmentOptions& read) {
  // CUPTI would time the marker kernels as if they were the program's nodes.
  if (read.options.locate != 0 && read.options.engine == EngineKind::kCupti)
    read.options.graph_trace = GraphTrace::kGraph;
  WindowOptions& window = read.options.window;
  const bool by_nvtx = window.capture_range == CaptureRange::kNvtx;
  if (by_nvtx == window.nvtx_range.empty()) {
    read.errors.emplace_back(by_nvtx ? "--capture-range=nvtx needs the range's name, as in nvtx:step"
                                     : "--nvtx-capture needs --capture-range=nvtx");
    if (by_nvtx) window.capture_range = CaptureRange::kWholeRun;
  } else if (by_nvtx) {
    read.options.origins.nvtx = true;
  }
}

}  // namespace

std::string_view name_of(EngineKind engine) { return kEngineNames.at(static_cast<size_t>(engine)); }

std::string_view name_of(GraphTrace mode) { return kGraphTraceNames.at(static_cast<size_t>(mode)); }

std::string Option::variable() const { return std::string(kPrefix).append(name); }

std::span<const Option> recording_options() { return kOptions; }

EnvironmentOptions read_options(const char* const* environment) {
  EnvironmentOptions result;
  bool format_is_given = false;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const size_t equals = entry.find('=');
    if (!entry.starts_with(kPrefix) || equals == std::string_view::npos || equals + 1 == entry.size())
      continue;
    const std::string_view variable = entry.substr(0, equals);
    const auto* option = std::ranges::find(kOptions, variable.substr(kPrefix.size()), &Option::name);
    if (option == kOptions.end()) {
      result.warnings.push_back(unknown_variable_text(variable));
      continue;
    }
    try {
      option->parse(entry.substr(equals + 1), result.options);
      format_is_given |= option->name == "EXPORT";
    } catch (const std::invalid_argument& error) {
      result.errors.push_back(std::string(entry) + ": " + error.what());
    }
  }
  if (!format_is_given && result.options.output.ends_with(".json.gz"))
    result.options.export_format = "json.gz";
  reconcile(result);
  return result;
}

}  // namespace ctrace
