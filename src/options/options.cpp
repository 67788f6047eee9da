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
  if (none && (nvtx || native || python || all)) throw std::invalid_argument("expected none to stand alone");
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
     "Write NAME.json and NAME.ctrace/. %p is the process id, %h the host, %q{VAR} a variable, %% a percent "
     "sign "
     "[the program's name and the next free number]",
     [](std::string_view value, RecordingOptions& options) {
       expand_output_name(value, 0);
       options.output = value;
     }},
    {"ENGINE", "--engine", "cupti|light",
     "light loads no CUPTI, costs less and runs beside other profilers, but times no eager work [cupti]",
     [](std::string_view value, RecordingOptions& options) {
       options.engine = static_cast<EngineKind>(choose(value, kEngineNames));
     }},
    {"LOCATE", "--locate", "N",
     "Mark every node in every replay, to name the one that faults or hangs; --locate=N marks every Nth",
     [](std::string_view value, RecordingOptions& options) { options.locate = parse_locate(value); }, "1",
     true},
    {"COUNTERS", "--counters", "INTERVAL",
     "Sample DRAM throughput and SM and tensor activity over the replays that are timed by node [2us]",
     [](std::string_view value, RecordingOptions& options) { options.counters = parse_counters(value); },
     "on", true},
    {"METRICS", "--metrics", "FILE",
     "Keep launches, replay times and failures in FILE, in Prometheus's text format",
     [](std::string_view value, RecordingOptions& options) { options.metrics = value; }},
    {"GRAPH_TRACE", "--graph-trace,--cuda-graph-trace", "sampled|node|graph",
     "Time the nodes of some replays, of all, or of none; every replay is timed as a whole [sampled]",
     [](std::string_view value, RecordingOptions& options) {
       options.graph_trace = static_cast<GraphTrace>(choose(value, kGraphTraceNames));
     }},
    {"SAMPLE_EVERY", "--sample-every", "N",
     "Time the nodes of every Nth launch of each executable [ever more rarely, down to 1 in 1000]",
     [](std::string_view value, RecordingOptions& options) { options.sample_every = parse_count(value); }},
    {"DELAY", "-y,--delay", "TIME",
     "Keep no launches until this long into the run; construction is always kept [0]",
     [](std::string_view value, RecordingOptions& options) { options.window.delay = parse_time(value); }},
    {"DURATION", "-d,--duration", "TIME", "Keep launches for this long; the program runs on [to its end]",
     [](std::string_view value, RecordingOptions& options) { options.window.duration = parse_time(value); }},
    {"CAPTURE_RANGE", "-c,--capture-range", "cudaProfilerApi|nvtx:NAME[@DOMAIN]|ctl",
     "Keep launches only from cudaProfilerStart to cudaProfilerStop, in an NVTX range, or after `ctl start` "
     "[none]",
     [](std::string_view value, RecordingOptions& options) { parse_capture_range(value, options.window); }},
    {"NVTX_CAPTURE", "-p,--nvtx-capture", "NAME[@DOMAIN]",
     "The range for --capture-range=nvtx, as Nsight Systems takes it",
     [](std::string_view value, RecordingOptions& options) { options.window.nvtx_range = value; }},
    {"CAPTURE_RANGE_END", "--capture-range-end", "stop|repeat[:N]|none",
     "Keep the first capture range, each one or the first N, or all from the first one's start [stop]",
     [](std::string_view value, RecordingOptions& options) {
       parse_capture_range_end(value, options.window);
     }},
    {"MAX_SIZE", "--max-size", "SIZE|none",
     "The most disk space for each process; the oldest launches give way [2GiB]",
     [](std::string_view value, RecordingOptions& options) { options.max_size = parse_max_size(value); }},
    {"TWIN_MEMORY", "--twin-memory", "SIZE",
     "The most GPU memory for the copies of graphs by which light times nodes and --locate marks them "
     "[256MiB]",
     [](std::string_view value, RecordingOptions& options) {
       constexpr uint64_t kMost = uint64_t{64} << 30U;
       if (parse_size(value) < 1'000'000 || parse_size(value) > kMost)
         throw std::invalid_argument("expected from 1MB to 64GiB");
       options.twin_memory = parse_size(value);
     }},
    {"ORIGINS", "--origins", "nvtx,native,python|none",
     "What to record of where each node, capture, allocation and failure came from [all]",
     [](std::string_view value, RecordingOptions& options) { options.origins = parse_origins(value); }},
    {"RECOMPILE", "--recompile", "on|off",
     "Have torch.compile work in an empty, private cache, so that every kernel has its exact line and module",
     [](std::string_view value, RecordingOptions& options) { options.recompile = parse_switch(value); },
     "on"},
    {"ALLOCATION_LINES", "--allocation-lines", "on|off",
     "Take the line of every PyTorch or CuPy allocation, also of those that repeat at each step",
     [](std::string_view value, RecordingOptions& options) {
       options.allocation_lines = parse_switch(value);
     },
     "on"},
    {"EXPORT", "--export", "json|json.gz|parquet|none",
     "What to write beside the recording [json, unless NAME ends in .json.gz]",
     [](std::string_view value, RecordingOptions& options) {
       options.export_format = kExportFormats[choose(value, kExportFormats)];
     }},
    {"DRIVER_QUERIES", "--driver-queries", "on|off",
     "Ask the driver for what a call does not say: kernel names, argument sizes, inherited attributes [on]",
     [](std::string_view value, RecordingOptions& options) { options.driver_queries = parse_switch(value); }},
    {"ARGUMENTS", "--no-arguments", "on|off",
     "Leave out kernels' arguments, those of the command line, and the Python variables that name graphs",
     [](std::string_view value, RecordingOptions& options) { options.arguments = parse_switch(value); },
     "off"},
    {"CUPTI", "--cupti", "FILE", "The libcupti to load, if the program has none [searched for]",
     [](std::string_view value, RecordingOptions& options) { options.cupti = value; }},
    {"RUN_ID", "", "TEXT", "Processes with the same id share a recording",
     [](std::string_view value, RecordingOptions& options) { options.run_id = value; }},
    {"FINISH", "", "on|off", "Whether the last process to exit finishes and exports the recording [on]",
     [](std::string_view value, RecordingOptions& options) { options.finish = parse_switch(value); }},
});

std::string unknown_variable_text(std::string_view variable) {
  std::vector<std::string> names(kOptions.size());
  std::ranges::transform(kOptions, names.begin(), &Option::name);
  const std::string meant = nearest(variable.substr(kPrefix.size()), names);
  return std::string(variable) + " is not an option, and is ignored; " +
         (meant.empty() ? "`cupti-trace run --help` lists them"
                        : "did you mean " + std::string(kPrefix) + meant + "?");
}

void reconcile(EnvironmentOptions& read) {
  // CUPTI would time the marks as if they were the program's nodes.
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
