#include "cli/program.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace ctrace::cli {
namespace {

constexpr int kNotFound = 127;
constexpr int kNotExecutable = 126;
constexpr int kSignalBase = 128;

sighandler_t inherited_child_action = SIG_DFL;

struct Forked {
  pid_t pid;    // 0 in the child
  int channel;  // to the other of the two
};

// The child dies with us, so that killing the wrapper kills the program, as it would without one.
Forked fork_with_channel() {
  std::array<int, 2> ends{};
  const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  close(ends[pid == 0 ? 0 : 1]);
  return {.pid = pid, .channel = ends[pid == 0 ? 1 : 0]};
}

void send_number(int channel, int value) { send(channel, &value, sizeof value, MSG_NOSIGNAL); }

std::optional<int> receive_number(int channel) {
  int value = 0;
  return recv(channel, &value, sizeof value, MSG_WAITALL) == sizeof value ? std::optional(value)
                                                                          : std::nullopt;
}

[[noreturn]] void become(std::vector<std::string> command, int channel) {
  std::string variables = read_to_end(channel);
  if (variables.empty()) _exit(0);
  for (size_t at = 0; at < variables.size(); at = variables.find('\0', at) + 1) putenv(&variables[at]);
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  (void)std::signal(SIGCHLD, inherited_child_action);
  execvp(argv[0], argv.data());
  send_number(channel, errno);
  _exit(kNotFound);
}

CannotExecute cannot_execute(const std::string& name, int error) {
  if (error == ENOENT && name.find('/') == std::string::npos)
    return {.status = kNotFound, .message = name + ": command not found"};
  return {.status = error == ENOENT ? kNotFound : kNotExecutable,
          .message = "cannot run " + name + ": " + std::strerror(error)};
}

int error_of_executing(const std::filesystem::path& file) {
  if (access(file.c_str(), X_OK) != 0) return errno;
  return std::filesystem::is_directory(file) ? EISDIR : 0;
}

// Stops this process as the program was stopped, so that a shell sees the job stop.
void stop_with(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  (void)std::raise(signal);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
}

}  // namespace

// A signal does not say whether it was sent to us or to our whole group, in which case the program has it
// already. So an idle process waits in the group, and is asked whether it got the signal too.
class Program::Witness {
 public:
  Witness() : process_(fork_with_channel()) {
    if (process_.pid != 0) return;
    // Under our name, `pkill` and `pidof` would signal it too, and the program would be left out.
    prctl(PR_SET_NAME, "signal-witness");
    std::ostringstream words;
    words << std::ifstream("/proc/self/cmdline").rdbuf();
    std::memset(program_invocation_name, 0, words.view().size());
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      if (stream != process_.channel) close(stream);
    }
    while (const auto signal = receive_number(process_.channel)) {
      sigset_t one;
      sigemptyset(&one);
      sigaddset(&one, *signal);
      const timespec patience{.tv_sec = 0, .tv_nsec = 20'000'000};
      send_number(process_.channel, sigtimedwait(&one, nullptr, &patience));
    }
    _exit(0);
  }
  ~Witness() {
    close(process_.channel);
    waitpid(process_.pid, nullptr, 0);
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  [[nodiscard]] bool also_got(int signal) const {
    send_number(process_.channel, signal);
    return receive_number(process_.channel) == signal;
  }

 private:
  Forked process_;
};

void keep_statuses_of_children() { inherited_child_action = std::signal(SIGCHLD, SIG_DFL); }

std::optional<CannotExecute> check_executable(const std::string& name) {
  const char* path = std::getenv("PATH");
  int error = ENOENT;
  if (name.find('/') != std::string::npos) {
    error = error_of_executing(name);
  } else if (path == nullptr) {
    error = 0;
  } else {
    std::istringstream folders(std::string(path) + ":");
    for (std::string folder; error != 0 && std::getline(folders, folder, ':');) {
      const std::filesystem::path file = std::filesystem::path(folder) / name;
      if (access(file.c_str(), F_OK) == 0) error = error_of_executing(file);
    }
  }
  return error == 0 ? std::nullopt : std::optional(cannot_execute(name, error));
}

Program::Program(const std::vector<std::string>& command) : name_(command.front()) {
  const Forked child = fork_with_channel();
  if (child.pid == 0) become(command, child.channel);
  pid_ = child.pid;
  channel_ = child.channel;
  sigfillset(&awaited_);
  sigprocmask(SIG_BLOCK, &awaited_, &original_mask_);
}

Program::~Program() {
  witness_.reset();
  close(channel_);
  if (pid_ != 0) waitpid(pid_, nullptr, 0);
  // What arrived for the program as it ended must not end us.
  const timespec no_wait{};
  while (sigtimedwait(&awaited_, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<CannotExecute> Program::start(const std::vector<std::string>& variables) {
  witness_ = std::make_unique<Witness>();  // first, or a signal at the very start would arrive twice
  for (const std::string& variable : variables)
    send(channel_, variable.c_str(), variable.size() + 1, MSG_NOSIGNAL);
  shutdown(channel_, SHUT_WR);
  const auto error = receive_number(channel_);
  return error ? std::optional(cannot_execute(name_, *error)) : std::nullopt;
}

int Program::wait() {
  while (true) {
    siginfo_t received{};
    const int signal = sigwaitinfo(&awaited_, &received);
    if (signal == SIGCHLD) {
      // As a container's first process we inherit orphans, and must reap those too.
      int status = 0;
      for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (ended == pid_ && WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP) stop_with(WSTOPSIG(status));
        if (ended != pid_ || WIFSTOPPED(status)) continue;
        pid_ = 0;
        return status;
      }
    } else if (signal > 0) {
      const bool has_it = witness_->also_got(signal) && getpgid(pid_) == getpgrp();
      if (!has_it && received.si_pid != pid_) kill(pid_, signal);
    }
  }
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t got = 0; (got = read(descriptor, piece.data(), piece.size())) > 0;)
    text.append(piece.data(), static_cast<size_t>(got));
  return text;
}

void exit_like(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    (void)std::signal(WTERMSIG(status), SIG_DFL);
    (void)std::raise(WTERMSIG(status));
  }
  // A container's first process cannot signal itself.
  _exit(WIFSIGNALED(status) ? kSignalBase + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace ctrace::cli
