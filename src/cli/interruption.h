// Signals and the limits of the machine leave no half-written file behind.
#pragma once

namespace ctrace::cli {

// Ctrl-C, SIGTERM and SIGHUP still end the process. A signal that is ignored stays so.
void clean_up_when_interrupted();

// Going over `ulimit -f` becomes an error of the write, and running out of memory a message and status 2.
// The programs that we start inherit neither.
void clean_up_at_limits();

}  // namespace ctrace::cli
