#include "injection/output/destination.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <system_error>

#include "injection/host/log.h"
#include "options/launcher.h"
#include "options/output_name.h"
#include "recording/file.h"
#include "recording/folder.h"
#include "recording/layout.h"

namespace ctrace::injection {
namespace {

std::string read_proc(pid_t pid, const char* file) {
  constexpr size_t kLongest = 256U << 10U;
  try {
    return File("/proc/" + std::to_string(pid) + "/" + file, O_RDONLY).read_at(0, kLongest);
  } catch (const std::system_error&) {
    return "";
  }
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

struct ProcessStatus {
  pid_t parent = 0;
  pid_t group = 0;
  std::string started;  // in clock ticks since boot
};

ProcessStatus status_of(pid_t pid) {
  const std::string line = read_proc(pid, "stat");
  const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr size_t kStartTime = 20;
  if (fields.size() <= kStartTime) return {};
  return {.parent = std::stoi(fields[2]), .group = std::stoi(fields[3]), .started = fields[kStartTime]};
}

// Without the wrapper or a launcher, a run is the outermost process of our job that was started with the
// injection variable, and all below it.
std::string run_of_process_tree() {
  pid_t root = getpid();
  ProcessStatus status = status_of(root);
  while (status.parent > 0) {
    const ProcessStatus above = status_of(status.parent);
    const std::string variables = read_proc(status.parent, "environ");
    const auto has = [&](std::string_view text) { return variables.find(text) != std::string::npos; };
    if (above.group != status.group || (!has("CUDA_INJECTION64_PATH=") && !has(kVulkanLayer))) break;
    root = status.parent;
    status = above;
  }
  if (status.started.empty()) return new_run_id();
  return host_name() + "-" + std::to_string(root) + "-" + status.started;
}

std::string claim_output(const RecordingOptions& options, const record::Process& process) {
  if (options.output.empty()) return claim_numbered_name(program_name(process.command), process.run);
  std::string wanted = expand_output_name(options.output, getpid());
  if (claim_name(wanted, process.run)) return wanted;
  std::string free = claim_numbered_name(wanted, process.run);
  log_line(wanted + " is taken by another run; recording to " + folder_for(free).string());
  return free;
}

}  // namespace

record::Process describe_process(const RecordingOptions& options) {
  std::string run = options.run_id.empty() ? launcher_job() : options.run_id;
  if (run.empty()) run = run_of_process_tree();
  return {.tool_version = CTRACE_VERSION,
          .run = run,
          .host = host_name(),
          .pid = static_cast<uint32_t>(getpid()),
          .command = split(read_proc(getpid(), "cmdline"), '\0'),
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
