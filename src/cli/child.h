// Work that may run out of memory or be killed, done so that this process survives it.
#pragma once

#include <sys/types.h>

#include <functional>

namespace ctrace::cli {

struct EndedChild {
  pid_t pid;
  int status;  // as waitpid gives it
};

// `work` returns the child's exit status. Signals are passed on to the child, and stay blocked afterwards.
EndedChild run_in_child(const std::function<int()>& work);

}  // namespace ctrace::cli
