// The traced program as a child process that behaves as if it had been started directly.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ctrace::cli {

// A failure to start the program, with the status that a shell gives it: 127 or 126.
struct CannotExecute {
  int status;
  std::string message;
};

// Call first. With SIGCHLD ignored, every child's status would be lost. A Program still inherits the original
// disposition.
void keep_statuses_of_children();

// Checks that the program exists and is executable, without running it.
std::optional<CannotExecute> check_executable(const std::string& name);

class Program {
 public:
  // Forks the process, so that its id is known. It waits until start().
  explicit Program(const std::vector<std::string>& command);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Adds the NAME=VALUE entries to its environment and executes it.
  std::optional<CannotExecute> start(const std::vector<std::string>& variables);

  // Passes on the signals that reach only us. Returns a status as waitpid gives it.
  int wait();

 private:
  class Witness;

  std::unique_ptr<Witness> witness_;
  std::string name_;
  pid_t pid_ = 0;
  int channel_ = -1;
  sigset_t awaited_{};
  sigset_t original_mask_{};
};

// What a pipe or socket gives until its other end is closed.
std::string read_to_end(int descriptor);

// Ends this process in the way that `status` describes.
[[noreturn]] void exit_like(int status);

}  // namespace ctrace::cli
