// Keeps our failures, and our effects on errno, away from the program.
#pragma once

#include <cerrno>
#include <exception>

namespace ctrace::injection {

// True in a forked child, which must neither call CUPTI nor touch its parent's file.
bool in_forked_child();
void watch_for_forks();

// The handler is given the reason whenever our own code fails.
void set_failure_handler(void (*handler)(const char* reason) noexcept);
void report_failure(const char* reason) noexcept;

// How deep this thread is in our code. A signal handler that exits from there finds our locks held.
inline thread_local int depth_in_tracer = 0;

template <class Body>
void without_exceptions(Body&& body) {
  try {
    body();
  } catch (const std::exception& error) {
    report_failure(error.what());
  }
}

// Runs our side of an entry point: no exception escapes, and errno is left as it was.
template <class Body>
void run_safely(Body&& body) {
  if (in_forked_child()) return;
  const int saved = errno;
  ++depth_in_tracer;
  without_exceptions(body);
  --depth_in_tracer;
  errno = saved;
}

}  // namespace ctrace::injection
