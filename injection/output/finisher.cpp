#include "injection/output/finisher.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>
#include <vector>

#include "injection/host/log.h"
#include "injection/output/destination.h"
#include "options/output_name.h"
#include "recording/folder.h"

namespace ctrace::injection {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kLongestWait = 10s;

std::vector<char*> environment_without_injection() {
  std::vector<char*> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (!name.ends_with("_INJECTION64_PATH") && !name.starts_with("CUPTI_TRACE_") && name != "LD_PRELOAD")
      kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

// posix_spawn_file_actions_addclosefrom_np needs glibc 2.34.
void close_other_files(posix_spawn_file_actions_t& files) {
  std::error_code error;
  for (fs::directory_iterator entry("/proc/self/fd", error); entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    int descriptor = 0;
    std::from_chars(name.data(), name.data() + name.size(), descriptor);
    if (descriptor > STDERR_FILENO) posix_spawn_file_actions_addclose(&files, descriptor);
  }
}

// Returns 0 if it could not be started. Of the program's files, the command gets only standard error.
pid_t spawn(std::vector<std::string> arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  close_other_files(files);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, argv[0], &files, nullptr, argv.data(), environment_without_injection().data());
  posix_spawn_file_actions_destroy(&files);
  return error == 0 ? child : 0;
}

// Returns its status, unless it is still running.
std::optional<int> wait_for(pid_t child) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    std::this_thread::sleep_for(2ms);
  }
  return status;
}

}  // namespace

fs::path find_command() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&find_command), &self) == 0) return {};
  std::error_code ignored;
  return (fs::canonical(self.dli_fname, ignored).parent_path() / CTRACE_BIN_FROM_LIB / "cupti-trace")
      .lexically_normal();
}

void finish_if_last(const fs::path& command, const fs::path& folder, const std::string& export_format) {
  if (std::ranges::any_of(files_in(folder), is_being_written)) return;
  const std::string option = "--export=" + export_format;
  const std::string by_hand = "`cupti-trace finish " + option + " " + shell_word(folder) + "`";
  const pid_t script = outermost_injected_process();
  // The program's handler must not be notified of a child that it did not start.
  struct sigaction programs{};
  const struct sigaction by_default{};
  sigaction(SIGCHLD, &by_default, &programs);
  const pid_t child =
      script == getpid()
          ? spawn({command, "finish", option, folder})
          : spawn({command, "finish-step", option, "--script=" + std::to_string(script), folder});
  if (child == 0) {
    log_line("cannot start " + command.string() + "; to get the trace, run " + by_hand);
  } else if (const std::optional<int> status = wait_for(child); !status) {
    log_line("the trace is still being written; if that is interrupted, run " + by_hand);
    return;
  } else if (WIFSIGNALED(*status)) {
    log_line("the process that writes the trace was killed; to get the trace, run " + by_hand);
  }
  sigaction(SIGCHLD, &programs, nullptr);
}

}  // namespace ctrace::injection
