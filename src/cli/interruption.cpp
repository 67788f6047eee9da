#include "cli/interruption.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/program.h"
#include "recording/file.h"

namespace ctrace::cli {
namespace {

void handle_unless_ignored(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_IGN) (void)std::signal(signal, SIG_IGN);
}

}  // namespace

void clean_up_when_interrupted() {
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    handle_unless_ignored(signal, [](int received) {
      ReplacementFile::discard_unfinished();
      exit_like(W_EXITCODE(0, received));
    });
  }
}

void clean_up_at_limits() {
  // A handler is reset by exec, whereas SIG_IGN would be inherited.
  handle_unless_ignored(SIGXFSZ, [](int) {});
  // Instead of an exception, because some destructors allocate.
  std::set_new_handler([] {
    ReplacementFile::discard_unfinished();
    say_verbatim("cupti-trace: out of memory; ");
    say_verbatim(kLessMemory);
    say_verbatim("\n");
    _exit(kBadInput);
  });
}

}  // namespace ctrace::cli
