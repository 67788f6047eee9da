#include "options/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include "options/output_name.h"

namespace ctrace {
namespace {

constexpr std::string_view kPrefix = "CUPTI_TRACE_";
constexpr std::array<std::string_view, 3> kGraphTraceNames = {"sampled", "node", "graph"};
constexpr std::array<std::string_view, 3> kExportFormats = {"json", "json.gz", "none"};

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lowered;
}

size_t choose(std::string_view value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, lower_case(value));
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  std::string expected = "expected one of ";
  for (const std::string_view choice : choices)
    expected.append(choice).append(choice == choices.back() ? "" : ", ");
  throw std::invalid_argument(expected);
}

bool parse_switch(std::string_view value) {
  constexpr std::array<std::string_view, 8> kWords = {"on", "off", "true", "false", "yes", "no", "1", "0"};
  return choose(value, kWords) % 2 == 0;
}

uint64_t parse_count(std::string_view value) {
  uint64_t count = 0;
  const auto [stop, error] = std::from_chars(value.begin(), value.end(), count);
  if (error != std::errc() || stop != value.end() || count == 0)
    throw std::invalid_argument("expected a whole number above 0");
  return count;
}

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

constexpr auto kOptions = std::to_array<Option>({
    {"OUTPUT", "-o,--output", "NAME",
     "Write NAME.json and NAME.ctrace/. %p is the process id, %h the host, %q{VAR} a variable, %% a percent "
     "sign "
     "[the program's name and the next free number]",
     [](std::string_view value, RecordingOptions& options) {
       expand_output_name(value, 0);
       options.output = value;
     }},
    {"GRAPH_TRACE", "--graph-trace", "sampled|node|graph",
     "Time the nodes of some replays, of all, or of none; every replay is timed as a whole [sampled]",
     [](std::string_view value, RecordingOptions& options) {
       options.graph_trace = static_cast<GraphTrace>(choose(value, kGraphTraceNames));
     }},
    {"SAMPLE_EVERY", "--sample-every", "N",
     "Time the nodes of every Nth launch of each executable [ever more rarely, down to 1 in 1000]",
     [](std::string_view value, RecordingOptions& options) { options.sample_every = parse_count(value); }},
    {"ORIGINS", "--origins", "nvtx,native,python|none",
     "What to record of where each node, capture, allocation and failure came from [all]",
     [](std::string_view value, RecordingOptions& options) { options.origins = parse_origins(value); }},
    {"EXPORT", "--export", "json|json.gz|none", "What to write beside the recording [json]",
     [](std::string_view value, RecordingOptions& options) {
       options.export_format = kExportFormats[choose(value, kExportFormats)];
     }},
    {"DRIVER_QUERIES", "--driver-queries", "on|off",
     "Ask the driver for what a call does not say: kernel names, argument sizes, inherited attributes [on]",
     [](std::string_view value, RecordingOptions& options) { options.driver_queries = parse_switch(value); }},
    {"CUPTI", "--cupti", "FILE", "The libcupti to load, if the program has none [searched for]",
     [](std::string_view value, RecordingOptions& options) { options.cupti = value; }},
    {"RUN_ID", "", "TEXT", "Processes with the same id share a recording",
     [](std::string_view value, RecordingOptions& options) { options.run_id = value; }},
    {"FINISH", "", "on|off", "Whether the last process to exit finishes and exports the recording [on]",
     [](std::string_view value, RecordingOptions& options) { options.finish = parse_switch(value); }},
});

}  // namespace

std::string_view name_of(GraphTrace mode) { return kGraphTraceNames.at(static_cast<size_t>(mode)); }

std::string Option::variable() const { return std::string(kPrefix).append(name); }

std::span<const Option> recording_options() { return kOptions; }

EnvironmentOptions read_options(const char* const* environment) {
  EnvironmentOptions result;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const size_t equals = entry.find('=');
    if (!entry.starts_with(kPrefix) || equals == std::string_view::npos || equals + 1 == entry.size())
      continue;
    const std::string_view variable = entry.substr(0, equals);
    const auto* option = std::ranges::find(kOptions, variable.substr(kPrefix.size()), &Option::name);
    if (option == kOptions.end()) {
      result.warnings.push_back(std::string(variable) +
                                " is not an option; `cupti-trace run --help` lists them");
      continue;
    }
    try {
      option->parse(entry.substr(equals + 1), result.options);
    } catch (const std::invalid_argument& error) {
      result.errors.push_back(std::string(entry) + ": " + error.what());
    }
  }
  return result;
}

}  // namespace ctrace
