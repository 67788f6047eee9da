// The command line of cupti-trace.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <sstream>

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

// Older versions of CLI11 print the help of an option as one line, however long.
class WrappingFormatter : public CLI::Formatter {
 public:
  std::string make_option_desc(const CLI::Option* option) const override {
    constexpr size_t kWidth = 64;
    std::string wrapped;
    for (const std::string& paragraph : CLI::detail::split(option->get_description(), '\n')) {
      std::istringstream words(paragraph);
      size_t column = kWidth;
      for (std::string word; words >> word; column += word.size()) {
        const bool fits = ++column + word.size() <= kWidth;
        if (!wrapped.empty()) wrapped += fits ? ' ' : '\n';
        if (!fits) column = 0;
        wrapped += word;
      }
    }
    return wrapped;
  }
};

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
                  "When choosing the source line to show, prefer files whose path contains this shell "
                  "pattern; may be repeated")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
}

void add_max_memory(CLI::App& command, uint64_t& memory, const std::string& when = "") {
  const CLI::Validator size(
      [](std::string& value) -> std::string {
        try {
          const uint64_t bytes = parse_size(value);
          if (bytes < 100'000) return value + ": too small; use a size such as 500MB";
          value = std::to_string(bytes);
          return "";
        } catch (const std::invalid_argument& error) {
          return value + ": " + error.what();
        }
      },
      "");
  command
      .add_option(
          "--max-memory", memory,
          "Use at most this much memory" + when + ", by reading large recordings in parts [default: 500MB]")
      ->type_name("SIZE")
      ->transform(size);
}

void add_top(CLI::App& command, auto& top, const std::string& help) {
  command.add_option("--top", top, help)->type_name("N")->transform(whole_number());
}

void add_step(CLI::App& command, std::string& range) {
  command
      .add_option("--step", range,
                  "Treat each NVTX range that matches this shell pattern as one step [default: detect the "
                  "iterations of the program's main loop]")
      ->type_name("RANGE");
}

CLI::Option* add_recordings(CLI::App& command, auto& paths) {
  return command
      .add_option("RECORDING", paths,
                  "A recording: the folder NAME.ctrace, just NAME, or a file in that folder")
      ->required()
      ->type_name("");
}

// `value` holds the default.
void add_choice(CLI::App& command, const std::string& flag, std::string& value,
                const std::vector<std::string>& choices, const std::string& help) {
  command.add_option(flag, value, value.empty() ? help : help + " [default: " + value + "]")
      ->type_name(CLI::detail::join(choices, "|"))
      ->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
}

RunRequest& add_run(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "run", "Run a program and trace it (the word `run` is optional)", run);
  std::string footer =
      "Put the program and its arguments after the options:\n"
      "  cupti-trace -o run python3 model.py\n"
      "Put -- before a program that has the same name as a subcommand.\n\n"
      "Environment variables that have no flag:";
  for (const Option& option : recording_options()) {
    if (option.flags.empty()) {
      footer += "\n  " + option.variable() + "=" + std::string(option.value_name) + "\n      " +
                std::string(option.help);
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
  command->add_flag("-f,--force", request->force,
                    "Overwrite an existing recording and trace of the same name");
  add_user_code(*command, request->user_code);
  command->footer(footer);
  return *request;
}

void add_export(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(
      app, action, "export", "Convert a recording to a timeline, an HTML page, a drawing or SQL tables",
      export_recordings);
  add_recordings(*command, request->recordings);
  command
      ->add_option("-o,--output", request->output,
                   "The file to write. Its extension selects the format: " + export_endings())
      ->required()
      ->type_name("FILE");
  command
      ->add_option("--graph", request->graph,
                   "In .html, .svg and .dot, draw only these graphs: ID, RANK[.PID]:ID, or a shell pattern "
                   "that matches part of the label")
      ->type_name("GRAPH");
  command->add_flag("--unfolded", request->unfolded,
                    "Draw every node; by default, a repeated block of nodes is drawn once");
  command
      ->add_option("--from", request->from,
                   "Export from this time on: 10s counts from the start of the run, and -10s from its end")
      ->type_name("TIME");
  command->add_option("--to", request->to, "Export up to this time, written as for --from")
      ->type_name("TIME");
  command
      ->add_option("--max-slices", request->most_slices,
                   "Limit a timeline to this many slices, so that a browser can open it; 0 for no limit "
                   "[default: 1,000,000, or 5,000,000 for .pftrace]")
      ->type_name("N")
      ->transform(whole_number());
  add_step(*command, request->step);
  add_max_memory(*command, request->memory, " for a .sqlite or .parquet export");
  add_user_code(*command, request->user_code);
  command->footer(
      "Examples:\n"
      "  cupti-trace export run -o run.html      one page, with each graph drawn\n"
      "  cupti-trace export run -o run.pftrace   a compact timeline for Perfetto\n"
      "  cupti-trace export run -o run.sqlite    tables to query with SQL");
}

void add_check(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(
      app, action, "check", "Find failed captures, faults, hangs and causes of wrong results", check);
  add_recordings(*command, request->recordings);
  add_choice(*command, "--format", request->format, {"text", "json"}, "Output format");
  add_choice(*command, "--fail-on", request->fail_on, {"error", "warning", "never"},
             "Exit with status 1 if there is a finding of at least this severity");
  command
      ->add_option("--ignore", request->ignore,
                   "Ignore the finding with this id, everywhere or only at one source location, as in "
                   "stale-pointer@model.py:41; may be repeated")
      ->type_name("ID[@LOCATION]")
      ->allow_extra_args(false);
  command->footer(
      "Exits with status 1 if it found a problem, 2 if the recording is too incomplete to tell,\nand 0 "
      "otherwise. The traced program may have crashed, or may still be running.");
  add_max_memory(*command, request->memory);
  add_user_code(*command, request->user_code);
}

void add_report(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "report",
                  "Show where the time goes: by graph, kernel, source line, layer or step", report);
  add_recordings(*command, request->recordings);
  add_choice(*command, "-r,--report", request->report, report_names(), "The report to print");
  add_choice(*command, "--format", request->format, {"text", "csv", "json"}, "Output format");
  command
      ->add_option(
          "--graph", request->graph,
          "Report only on these graphs: ID, RANK[.PID]:ID, or a shell pattern that matches part of the label")
      ->type_name("GRAPH");
  command->add_option("--sort", request->sort, "Sort the rows by this column")->type_name("COLUMN");
  add_top(*command, request->top,
          "Print only the first N rows; 0 for all [default: 20 in text, all in CSV and JSON]");
  add_choice(*command, "--by", request->by, {"line", "function", "range", "module", "class", "phase"},
             "How the `origins` report groups GPU time [default: line]");
  command->add_flag("--setup", request->setup,
                    "In the `origins` and `kernels` reports, include the GPU time spent on building and "
                    "loading the model and on autotuning");
  add_step(*command, request->step);
  add_max_memory(*command, request->memory, " for the summary report");
  add_user_code(*command, request->user_code);
  command->footer(
      "Examples:\n"
      "  cupti-trace report run                          launches and replay time of each graph\n"
      "  cupti-trace report run -r kernels               GPU time by kernel\n"
      "  cupti-trace report run -r origins               GPU time by source line\n"
      "  cupti-trace report run -r origins --by module   GPU time by layer of the model\n"
      "  cupti-trace report run -r critical-path         the chain of nodes that sets a replay's time\n"
      "  cupti-trace report run -r coverage              how much of the work runs in graphs");
}

void add_advise(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "advise", "Suggest optimisations, with the time that each would save", advise);
  add_recordings(*command, request->recordings);
  add_choice(*command, "--format", request->format, {"text", "json"}, "Output format");
  add_top(*command, request->top,
          "In text output, print only the first N suggestions; 0 for all [default: 5]");
  add_step(*command, request->step);
  add_user_code(*command, request->user_code);
}

void add_diff(CLI::App& app, Action& action) {
  const auto [command, request] =
      add_command(app, action, "diff", "Compare two recordings, or two graphs in one recording", diff);
  add_recordings(*command, request->recordings)->required(false);
  command
      ->add_option("--before", request->before,
                   "Recordings from before the change. Several runs on each side help to separate a real "
                   "change from noise")
      ->type_name("RECORDING");
  command->add_option("--after", request->after, "Recordings from after the change")->type_name("RECORDING");
  command
      ->add_option("--graph", request->graphs,
                   "Compare only these graphs. If given twice, the first selects the old graph and the "
                   "second the new one")
      ->type_name("GRAPH")
      ->allow_extra_args(false);
  add_choice(*command, "--format", request->format, {"text", "json"}, "Output format");
  add_choice(*command, "--fail-on", request->fail_on, {"any", "structure", "slowdown", "never"},
             "The kind of difference that gives exit status 1");
  command
      ->add_option("--threshold", request->threshold,
                   "Ignore changes in time that are smaller than this [default: 5%]")
      ->type_name("PERCENT");
  add_top(*command, request->top,
          "In text output, print at most N graphs, and N differences for each; 0 for all [default: 20]");
  command->footer(
      "Examples:\n"
      "  cupti-trace diff old new\n"
      "  cupti-trace diff --before old-1 old-2 --after new-1 new-2\n"
      "  cupti-trace diff run --graph 1 --graph 4");
  add_step(*command, request->step);
  add_user_code(*command, request->user_code);
}

void add_finish(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(
      app, action, "finish", "Add symbols to a recording, compress it and print its summary", finish);
  command->footer(
      "`run` does this when the program exits, so you need it only if `run` was killed or interrupted,\nor "
      "with CUPTI_TRACE_FINISH=off. Use the machine that ran the program. It is safe to repeat.");
  add_recordings(*command, request->recording);
  add_choice(*command, "--export", request->export_format, {kExportFormats.begin(), kExportFormats.end()},
             "Also export the recording in this format, next to its folder");
  add_max_memory(*command, request->memory);
  add_user_code(*command, request->user_code);
}

// A hidden subcommand, which the injected library runs.
void add_finish_step(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(app, action, "finish-step", "", finish_step);
  command->group("");
  add_recordings(*command, request->folder);
  command->add_option("--export", request->export_format)->required();
  command->add_option("--script", request->script)->required();
}

void add_ctl(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(
      app, action, "ctl", "Start or stop recording in a running program, or sample its replays", ctl);
  add_recordings(*command, request->recording);
  add_choice(*command, "ACTION", request->action, {"start", "stop", "nodes"},
             "start or stop recording launches, or record per-node times of every replay for TIME");
  command->get_option("ACTION")->required();
  command->add_option("TIME", request->time, "The duration for `nodes`, such as 2s")->type_name("");
}

void add_open(CLI::App& app, Action& action) {
  const auto [command, request] = add_command(
      app, action, "open", "Open the timeline in your browser, in the Perfetto UI", open_in_perfetto);
  command
      ->add_option("FILE", request->trace,
                   "A .json, .json.gz or .pftrace timeline, or a recording that has one next to it")
      ->required()
      ->type_name("");
  command
      ->add_option("--port", request->port,
                   "Serve the timeline on this local port, for an SSH tunnel to forward; 0 picks a free port "
                   "[default: 9001]")
      ->type_name("N")
      ->transform(whole_number());
}

// A hidden subcommand, with which the build generates the man page and the completions.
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
      add_command(app, action, "dump", "Print a recording's raw records, one JSON object per line", dump);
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
      "Traces the CUDA graphs of an unchanged program: what is in them, where their time goes,\nand why they "
      "fail.\n\n"
      "To get started:\n"
      "  cupti-trace -o run python3 model.py   trace any command, into the recording `run`\n"
      "  cupti-trace check run                 find what went wrong, and on which source line\n"
      "  cupti-trace report run                see where the time goes\n"
      "  cupti-trace advise run                see what to change, and what that would gain\n",
      "cupti-trace");
  app.formatter(std::make_shared<WrappingFormatter>());
  app.set_version_flag("--version", "cupti-trace " CTRACE_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "cupti-trace: " + std::string(error.what()) + "\nSee --help.\n";
  });
  Action action;
  RunRequest& run = add_run(app, action);
  add_check(app, action);
  add_report(app, action);
  add_advise(app, action);
  add_diff(app, action);
  add_open(app, action);
  add_export(app, action);
  add_ctl(app, action);
  add_finish(app, action);
  add_finish_step(app, action);
  add_manual(app, action);
  add_dump(app, action);
  app.add_subcommand("doctor", "Check that this machine's driver, CUPTI and GPUs are ready for tracing")
      ->callback([&] { action = doctor; });
  // Set last, or the subcommands would inherit it.
  app.footer(
      "`cupti-trace run --help` lists the options for tracing. Every subcommand has its own --help.\n"
      "A package has the manual in share/doc/cupti-trace/docs, beside the bin folder that holds this "
      "command.");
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
