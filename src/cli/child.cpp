#include "cli/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <system_error>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interruption.h"

namespace ctrace::cli {
namespace {

[[noreturn]] void work_as_child(const std::function<int()>& work, const sigset_t& mask) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  // If memory runs out, the kernel is to kill this process, and not its parent or a rank that still runs.
  std::ofstream("/proc/self/oom_score_adj") << "1000";
  clean_up_when_interrupted();
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  try {
    _exit(work());
  } catch (const std::exception& error) {
    say_error(error);
    _exit(kBadInput);
  }
}

}  // namespace

EndedChild run_in_child(const std::function<int()>& work) {
  sigset_t awaited;
  sigset_t original;
  sigfillset(&awaited);
  for (const int stopping : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&awaited, stopping);
  sigprocmask(SIG_BLOCK, &awaited, &original);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) work_as_child(work, original);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (const int signal = sigwaitinfo(&awaited, nullptr); signal > 0 && signal != SIGCHLD)
      kill(child, signal);
  }
  return {.pid = child, .status = status};
}

}  // namespace ctrace::cli
