#include "injection/output/destination.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "injection/host/log.h"
#include "options/job_marks.h"
#include "options/launcher.h"
#include "options/output_name.h"
#include "options/process_tree.h"
#include "recording/file.h"
#include "recording/folder.h"
#include "recording/guarded_file.h"
#include "recording/layout.h"

namespace ctrace::injection {
namespace {

std::string claim_output(const RecordingOptions& options, const record::Process& process) {
  const Job job = options.run_id.empty() ? launcher_job() : Job();
  const auto claim = [&](const std::string& name) {
    if (!is_within_file_size_limit(process.run.size() + 1))  // the run file
      throw_file_error("create", folder_for(name), EFBIG);
    if (is_of_earlier_job(folder_for(name), job) || !claim_name(name, process.run)) return false;
    leave_mark(folder_for(name), job);
    return true;
  };
  if (options.output.empty()) return first_numbered_name(program_name(process.command), claim);
  std::string wanted = expand_output_name(options.output, getpid());
  if (claim(wanted)) return wanted;
  std::string free = first_numbered_name(wanted, claim);
  log_line(wanted + " is already used by another run; recording to " + folder_for(free).string());
  return free;
}

}  // namespace

pid_t outermost_injected_process() {
  const pid_t group = getpgrp();
  pid_t outermost = getpid();
  while (true) {
    const pid_t parent = status_of(outermost).parent;
    if (parent == 0 || status_of(parent).group != group ||
        (!was_started_with(parent, "CUDA_INJECTION64_PATH=") && !was_started_with(parent, kVulkanLayer) &&
         !was_started_with(parent, kPreloadLibrary)))
      return outermost;
    outermost = parent;
  }
}

record::Process describe_process(const RecordingOptions& options) {
  std::string run = options.run_id.empty() ? launcher_job().id : options.run_id;
  if (run.empty()) run = unique_name_of(outermost_injected_process());
  if (run.empty()) run = new_run_id();
  return {.tool_version = CTRACE_VERSION,
          .run = run,
          .host = host_name(),
          .pid = static_cast<uint32_t>(getpid()),
          .command = command_line_of(getpid()),
          .rank = launcher_rank()};
}

std::filesystem::path choose_file(const RecordingOptions& options, const record::Process& process,
                                  std::string_view ending) {
  const auto started = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  return std::filesystem::absolute(folder_for(claim_output(options, process))) /
         (process.host + "-" + std::to_string(process.pid) + "-" + std::to_string(started.count()) +
          std::string(ending) + std::string(kFileSuffix));
}

}  // namespace ctrace::injection
