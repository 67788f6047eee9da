// The command line of cupti-trace.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interruption.h"
#include "cli/manual.h"
#include "cli/program.h"
#include "options/options.h"
#include "options/values.h"
#include "report/reports.h"
#include "viewer-export/export.h"

namespace ctrace::cli {
namespace {

using Action = std::function<int()>;

// Adds a subcommand, and returns it with the request that its options fill in.
template <class Request>
std::pair<CLI::App*, Request*> add_command(CLI::App& app, Action& action, const std::string& name,
                                           const std::string& help, int (*perform)(const Request&)) {
  CLI::App* command = app.add_subcommand(name, help);
  auto request = std::make_shared<Request>();
  command->callback(
      [&action, request, perform] { action = [request, perform] { return perform(*request); }; });
  return {command, request.get()};
}

CLI::Validator validator_of(const Option& option) {
  return {[&option](const std::string& value) -> std::string {
            try {
              RecordingOptions unused;
              option.parse(value, unused);
              return "";
            } catch (const std::invalid_argument& error) {
              return value + ": " + error.what();
            }
          },
          ""};
}

// CLI11 would take a leading 0 for octal.
CLI::Validator whole_number() {
  return {[](std::string& value) -> std::string {
            if (value.empty() || value.find_first_not_of("0123456789") != std::string::npos)
              return value + ": expected a whole number";
            value.erase(0, std::min(value.find_first_not_of('0'), value.size() - 1));
            return "";
          },
          ""};
}

void add_user_code(CLI::App& command, std::vector<std::string>& patterns) {
  command
      .add_option("--user-code", patterns,
                  "Take origins from the files whose path holds this shell pattern; may be repeated")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
}

void add_max_memory(CLI::App& command, uint64_t& memory, const std::string& when = "") {
  const CLI::Validator size(
      [](std::string& value) -> std::string {
        try {
          const uint64_t bytes = parse_size(value);
          if (bytes < 100'000) return value + ": that is too little; give a size such as 500MB";
          value = std::to_string(bytes);
          return "";
        } catch (const std::invalid_argument& error) {
          return value + ": " + error.what();
        }
      },
      "");
  command
      .add_option("--max-memory", memory,
                  "Read large recordings in parts, so as to stay within this" + when + " [500MB]")
      ->type_name("SIZE")
      ->transform(size);
}

void add_top(CLI::App& command, auto& top, const std::string& help) {
  command.add_option("--top", top, help)->type_name("N")->transform(whole_number());
}

void add_step(CLI::App& command, std::string& range) {
  command
      .add_option("--step", range,
                  "The NVTX range around a step, as a shell pattern [the iterations of the program's loops]")
      ->type_name("RANGE");
}

CLI::Option* add_recordings(CLI::App& command, auto& paths) {
  return command.add_option("RECORDING", paths, "NAME.ctrace, its NAME, or a file in it")
      ->required()
      ->type_name("");
}

// `value` holds the default.
void add_choice(CLI::App& command, const std::string& flag, std::string& value,
                const std::vector<std::string>& choices, const std::string& help) {
  command.add_option(flag, value, value.empty() ? help : help + " [" + value + "]")
      ->type_name(CLI::detail::join(choices, "|"))
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
}

RunRequest& add_run(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "run", "Trace a program; the word `run` may be left out", run);
  std::string footer =
      "PROGRAM [ARGS...] follows the options; put -- before it if its name is a subcommand's.\nVariables "
      "without a flag:";
  for (const Option& option : recording_options()) {
    if (option.flags.empty()) {
      footer +=
          "\n  " + option.variable() + "=" + std::string(option.value_name) + "  " + std::string(option.help);
      continue;
    }
    const auto store = [variables = &request->variables, &option](const std::string& value) {
      (*variables)[option.variable()] = value.empty() ? std::string(option.flag_value) : value;
    };
    if (option.may_take_value) {
      command
          ->add_option_function<std::string>(std::string(option.flags), store,
                                             std::string(option.help) + "\nVariable: " + option.variable())
          ->expected(0, 1)
          ->type_name("[=" + std::string(option.value_name) + "]")
          ->check(validator_of(option));
      continue;
    }
    if (!option.flag_value.empty()) {
      command->add_flag_callback(
          std::string(option.flags), [store, &option] { store(std::string(option.flag_value)); },
          std::string(option.help) + "\nVariable: " + option.variable() + "=" +
              std::string(option.flag_value));
      continue;
    }
    command
        ->add_option_function<std::string>(std::string(option.flags), store,
                                           std::string(option.help) + "\nVariable: " + option.variable())
        ->type_name(std::string(option.value_name))
        ->check(validator_of(option));
  }
  command->add_flag("--vulkan", request->vulkan, "Also trace CUDA kernels that are launched through Vulkan");
  command->add_flag("-f,--force", request->force, "Replace an older run of the same name");
  add_user_code(*command, request->user_code);
  command->footer(footer);
  return *request;
}

void add_export(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(
      app, action, "export", "Write recordings as a timeline, a picture or tables", export_recordings);
  add_recordings(*command, request->recordings);
  command->add_option("-o,--output", request->output, "The format goes by the ending: " + export_endings())
      ->required()
      ->type_name("FILE");
  command
      ->add_option("--graph", request->graph,
                   "Draw only these graphs: ID, RANK[.PID]:ID, or a pattern in their label")
      ->type_name("GRAPH");
  command->add_flag("--unfolded", request->unfolded, "Draw every node, not each repeated block once");
  command->add_option("--from", request->from, "Begin the timeline here: 10s, or -10s before the end")
      ->type_name("TIME");
  command->add_option("--to", request->to, "End it here")->type_name("TIME");
  command
      ->add_option("--max-slices", request->most_slices,
                   "Leave out detail beyond this; 0 for no limit [1,000,000, in .pftrace 5,000,000]")
      ->type_name("N")
      ->transform(whole_number());
  add_step(*command, request->step);
  add_max_memory(*command, request->memory, "; for tables");
  add_user_code(*command, request->user_code);
}

void add_check(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "check", "Say why a graph broke, and where", check);
  add_recordings(*command, request->recordings);
  add_choice(*command, "--format", request->format, {"text", "json"}, "How to write the findings");
  add_choice(*command, "--fail-on", request->fail_on, {"error", "warning", "never"},
             "Exit 1 for a finding of at least this level");
  command
      ->add_option("--ignore", request->ignore,
                   "Leave out a finding, everywhere or at one place such as model.py:41; may be repeated")
      ->type_name("ID[@ORIGIN]")
      ->allow_extra_args(false);
  add_max_memory(*command, request->memory);
  add_user_code(*command, request->user_code);
}

void add_report(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "report", "Say where the time of graphs goes", report);
  add_recordings(*command, request->recordings);
  add_choice(*command, "-r,--report", request->report, report_names(), "Which report");
  add_choice(*command, "--format", request->format, {"text", "csv", "json"}, "How to write it");
  command
      ->add_option("--graph", request->graph,
                   "Only these graphs: ID, RANK[.PID]:ID, or a pattern in their label")
      ->type_name("GRAPH");
  command->add_option("--sort", request->sort, "Sort the rows by this column")->type_name("COLUMN");
  add_top(*command, request->top, "Only this many rows; 0 for all [20 in text, otherwise all]");
  add_choice(*command, "--by", request->by, {"line", "function", "range", "module", "class", "phase"},
             "What `origins` sums by [line]");
  command->add_flag("--setup", request->setup,
                    "In `origins` and `kernels`, also count building and loading the model, and autotuning");
  add_step(*command, request->step);
  add_max_memory(*command, request->memory, "; for the summary");
  add_user_code(*command, request->user_code);
}

void add_advise(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "advise", "Say what to change, and what it would gain", advise);
  add_recordings(*command, request->recordings);
  add_choice(*command, "--format", request->format, {"text", "json"}, "How to write the advice");
  add_top(*command, request->top, "In text, only this many items; 0 for all [5]");
  add_step(*command, request->step);
  add_user_code(*command, request->user_code);
}

void add_diff(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "diff", "Compare two recordings, or two graphs of one", diff);
  add_recordings(*command, request->recordings)->required(false);
  command
      ->add_option("--before", request->before,
                   "Several runs of the older program, which tell noise from change")
      ->type_name("RECORDING");
  command->add_option("--after", request->after, "Several runs of the newer one")->type_name("RECORDING");
  command
      ->add_option("--graph", request->graphs,
                   "Compare only these graphs; given twice, the older and then the newer")
      ->type_name("GRAPH")
      ->allow_extra_args(false);
  add_choice(*command, "--format", request->format, {"text", "json"}, "How to write the differences");
  add_choice(*command, "--fail-on", request->fail_on, {"any", "structure", "slowdown", "never"},
             "What makes it exit 1");
  command->add_option("--threshold", request->threshold, "The least change of time that counts [5%]")
      ->type_name("PERCENT");
  add_top(*command, request->top, "In text, only this many graphs, and differences of each; 0 for all [20]");
  add_step(*command, request->step);
  add_user_code(*command, request->user_code);
}

void add_finish(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(
      app, action, "finish",
      "Resolve symbols into a recording, compress it and print its summary; safe to repeat", finish);
  add_recordings(*command, request->recording);
  add_choice(*command, "--export", request->export_format, {kExportFormats.begin(), kExportFormats.end()},
             "Also write the trace beside it");
  add_max_memory(*command, request->memory);
  add_user_code(*command, request->user_code);
}

// For the library.
void add_finish_step(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(app, action, "finish-step", "", finish_step);
  command->group("");
  add_recordings(*command, request->folder);
  command->add_option("--export", request->export_format)->required();
  command->add_option("--script", request->script)->required();
}

void add_ctl(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "ctl", "Steer the recording of a running program", ctl);
  add_recordings(*command, request->recording);
  add_choice(*command, "ORDER", request->action, {"start", "stop", "nodes"},
             "Keep launches, keep none, or time the nodes of all for TIME");
  command->get_option("ORDER")->required();
  command->add_option("TIME", request->time, "Such as 2s")->type_name("");
}

void add_open(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "open", "Show a trace in the Perfetto UI", open_in_perfetto);
  command
      ->add_option("FILE", request->trace, "A .json, .json.gz or .pftrace file, or the recording beside one")
      ->required()
      ->type_name("");
  command
      ->add_option("--port", request->port,
                   "Listen here, for a tunnel to forward; 0 for any that is free [9001]")
      ->type_name("N")
      ->transform(whole_number());
}

// For the build, which installs what it prints.
void add_manual(CLI::App& app, Action& action) {
  CLI::App* command = app.add_subcommand("print-manual")->group("");
  command
      ->add_option_function<std::string>("FORM",
                                         [&](const std::string& form) {
                                           action = [&app, form] {
                                             print(manual_of(app, form));
                                             return 0;
                                           };
                                         })
      ->required()
      ->check(CLI::IsMember({"man", "bash", "zsh"}));
}

void add_dump(CLI::App& app, Action& action) {
  const auto [command, recording] =
      add_command(app, action, "dump", "Print the raw records, one JSON object a line", dump);
  add_recordings(*command, *recording);
}

bool takes_next_word(std::string word) {
  if (word.size() == 3 && word.starts_with("-f")) word.erase(1, 1);
  return std::ranges::any_of(recording_options(),
                             [&](const Option& option) {
                               return !option.flags.empty() && option.flag_value.empty() &&
                                      ("," + std::string(option.flags) + ",").find("," + word + ",") !=
                                          std::string::npos;
                             }) ||
         word == "--user-code";
}

// Takes the program and its arguments off the words of `run`, so that they are never read as ours.
std::vector<std::string> split_off_program(std::vector<std::string>& words) {
  size_t ours = 1;
  while (ours < words.size() && words[ours].starts_with('-') && words[ours] != "--")
    ours += takes_next_word(words[ours]) ? 2 : 1;
  ours = std::min(ours, words.size());
  const size_t first = ours < words.size() && words[ours] == "--" ? ours + 1 : ours;
  std::vector<std::string> program(words.begin() + static_cast<ptrdiff_t>(first), words.end());
  words.resize(ours);
  return program;
}

// The words that may come first, other than those of `run`.
std::vector<std::string> first_words(const CLI::App& app) {
  std::vector<std::string> words = {"-h", "--help", "--version"};
  for (const CLI::App* command : app.get_subcommands({})) words.push_back(command->get_name());
  return words;
}

int perform(std::vector<std::string> words) {
  CLI::App app(
      "Shows what a program's CUDA graphs hold and what each launch ran.\n\n  cupti-trace [OPTIONS] PROGRAM "
      "[ARGS...]\n",
      "cupti-trace");
  app.set_version_flag("--version", "cupti-trace " CTRACE_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "cupti-trace: " + std::string(error.what()) + "\nSee --help.\n";
  });
  Action action;
  RunRequest& run = add_run(app, action);
  add_export(app, action);
  add_check(app, action);
  add_report(app, action);
  add_advise(app, action);
  add_diff(app, action);
  add_finish(app, action);
  add_finish_step(app, action);
  add_open(app, action);
  add_ctl(app, action);
  add_manual(app, action);
  add_dump(app, action);
  app.add_subcommand("doctor", "Say which driver, CUPTI and GPU would be used, and what is wrong")
      ->callback([&] { action = doctor; });
  app.footer("`cupti-trace run --help` lists the options for tracing.");  // last, or subcommands inherit it
  if (const auto known = first_words(app);
      !words.empty() && std::ranges::find(known, words[0]) == known.end()) {
    const std::string meant = words[0].starts_with('-') ? "" : nearest(words[0], known);
    if (const auto failure = meant.empty() ? std::nullopt : check_executable(words[0])) {
      say(failure->message + "; did you mean `cupti-trace " + meant + "`?");
      return failure->status;
    }
    words.insert(words.begin(), "run");
  }
  if (!words.empty() && words.front() == "run") {
    run.command = split_off_program(words);
  } else {
    clean_up_when_interrupted();
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (action) return action();
  say_verbatim(app.help());
  return kBadInput;
}

}  // namespace
}  // namespace ctrace::cli

int main(int argc, char** argv) {
  ctrace::cli::keep_statuses_of_children();
  ctrace::cli::clean_up_at_limits();
  try {
    const int status = ctrace::cli::perform({argv + 1, argv + argc});
    ctrace::cli::flush_output();
    return status;
  } catch (const std::exception& error) {
    ctrace::cli::say_error(error);
    return ctrace::cli::kBadInput;
  }
}
