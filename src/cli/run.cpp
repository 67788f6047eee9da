#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program.h"
#include "cli/run_files.h"
#include "cli/setup.h"
#include "options/launcher.h"
#include "options/options.h"
#include "options/output_name.h"
#include "recording/file.h"
#include "recording/folder.h"
#include "report/text.h"

namespace ctrace::cli {
namespace {

namespace fs = std::filesystem;

RecordingOptions options_in_force(const RunRequest& request) {
  for (const auto& [variable, value] : request.variables) setenv(variable.c_str(), value.c_str(), 1);
  const EnvironmentOptions environment = read_options(environ);
  if (!environment.errors.empty()) throw std::runtime_error(environment.errors.front());
  std::ranges::for_each(environment.warnings, say);
  if (const std::string& cupti = environment.options.cupti; cupti.find('/') != std::string::npos) {
    if (access(cupti.c_str(), R_OK) != 0) throw_file_error("open", cupti, errno);
    setenv("CUPTI_TRACE_CUPTI", fs::absolute(cupti).c_str(), 1);
  }
  if (const fs::path metrics = environment.options.metrics; !metrics.empty()) {
    const fs::path file = fs::absolute(metrics);
    if (fs::is_directory(file)) throw_file_error("write metrics to", metrics, EISDIR);
    if (access(file.parent_path().c_str(), W_OK) != 0) throw_file_error("write metrics to", metrics, errno);
    setenv("CUPTI_TRACE_METRICS", file.c_str(), 1);
  }
  return environment.options;
}

// Returns whether there is a driver. The program is run either way: it may do without, or bring its own
// CUPTI.
bool say_what_is_missing(const fs::path& library, EngineKind engine) {
  bool has_driver = true;
  for (const SetupFact& fact : probe_setup(library, /*with_gpus=*/false)) {
    if (fact.usable || (fact.topic == "cupti" && engine == EngineKind::kLight)) continue;
    if (fact.topic == "library") throw std::runtime_error("cannot load the injection library: " + fact.text);
    say(fact.topic == "cupti" ? "unless the program brings its own CUPTI, it will not be traced: " + fact.text
                              : fact.text);
    has_driver &= fact.topic == "cupti";
  }
  if (const std::string other = other_injected_tool(library); !other.empty() && engine == EngineKind::kCupti)
    say(std::string(kInjectionVariable) + " was set to " + other +
        "; CUDA can load only one tool, so that tool will not be loaded. To run both, use --engine=light");
  return has_driver;
}

void say_why_empty(const RunRequest& request, bool has_driver) {
  if (request.vulkan)
    return say(
        "nothing was recorded: the program used neither CUDA nor a Vulkan device with VK_NVX_binary_import");
  say(has_driver ? "nothing was recorded: the program did not initialise CUDA, or cleared its environment "
                   "variables first"
                 : "nothing was recorded, because there is no CUDA driver");
}

// In a process of its own, so that the exit status stays the program's whatever becomes of it.
bool finish_apart(const FinishRequest& request) {
  const auto [pid, status] = run_in_child([&] { return finish(request); });
  if (WIFSIGNALED(status)) {
    discard_parts(request.recording, pid);
    say(WTERMSIG(status) == SIGKILL
            ? "the process that finishes the recording was killed, perhaps for lack of memory; " +
                  std::string(kLessMemory)
            : std::string("the process that finishes the recording was ended by a signal: ") +
                  strsignal(WTERMSIG(status)));
  }
  return status == 0;
}

void conclude(const FinishRequest& finishing, const RunRequest& request, const RecordingOptions& options,
              bool has_driver) {
  const fs::path& folder = finishing.recording;
  try {
    if (files_in(folder).empty()) {
      discard_if_empty(folder);
      return say_why_empty(request, has_driver);
    }
    if (!options.finish || finish_apart(finishing)) return;
  } catch (const std::exception& error) {
    say_error(error);
  }
  if (std::error_code ignored; fs::exists(folder, ignored))
    say("to finish the recording, run: cupti-trace finish --export=" + options.export_format + " " +
        shell_word(folder));
}

}  // namespace

int run(const RunRequest& request) {
  if (request.command.empty())
    throw std::runtime_error("no program to trace; for example: cupti-trace python3 model.py");
  const RecordingOptions options = options_in_force(request);
  // Before -f can remove anything.
  if (const auto failure = check_executable(request.command.front())) {
    say(failure->message);
    return failure->status;
  }
  const fs::path library = injection_library();
  if (request.vulkan) enable_vulkan_layer();
  const bool has_driver = say_what_is_missing(library, options.engine);
  std::vector<std::string> variables = loading_variables(library, options);
  if (options.origins.nvtx) setenv("NVTX_INJECTION64_PATH", library.c_str(), /*replace=*/0);
  Job job = options.run_id.empty() ? launcher_job() : Job{.id = options.run_id};
  const bool in_launcher = options.run_id.empty() && !job.id.empty();
  if (job.id.empty()) job.id = new_run_id();

  fs::path folder;
  std::optional<File> wrappers;
  int status = 0;
  pid_t pid = 0;
  {
    Program program(request.command);
    pid = program.pid();
    const std::string name = fs::absolute(claim_output(request, options, job, pid));
    folder = folder_for(name);
    if (in_launcher) flock(wrappers.emplace(folder / kWrappersFile, O_RDWR | O_CREAT).descriptor(), LOCK_SH);
    variables.insert(variables.end(), {"CUPTI_TRACE_OUTPUT=" + literal_pattern(name),
                                       "CUPTI_TRACE_RUN_ID=" + job.id, "CUPTI_TRACE_FINISH=off"});
    if (const auto failure = program.start(variables)) {
      discard_if_empty(folder);
      say(failure->message);
      return failure->status;
    }
    status = program.wait();
  }
  (void)std::signal(SIGPIPE, SIG_IGN);  // the status is the program's, even if nobody reads our summary
  conclude({.recording = folder,
            .export_format = options.export_format,
            .user_code = request.user_code,
            .pid = static_cast<uint32_t>(pid),
            .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
            .wrappers = wrappers ? &*wrappers : nullptr},
           request, options, has_driver);
  exit_like(status);
}

}  // namespace ctrace::cli
