#include "injection/host/exit_handler.h"

#include <cxxabi.h>
#include <pthread.h>

#include <cstdlib>
#include <utility>

#include "injection/host/safety.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" void* __dso_handle;

namespace ctrace::injection {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// A GPU fault fails every thread's calls, so many threads may exit at once. Before 2.41, glibc gives each the
// next handler in its list: one would shut CUDA down, or end the process, while another is still in ours. So
// ours is in the list once for each such thread.
constexpr int kMostExitingThreads = 256;
constexpr auto kLongestWait = 60s;
// The wait must end, because a later handler may join the waiting thread.
constexpr auto kTimeForLaterHandlers = 1s;

// Another exiting thread may have freed this thread's place in glibc's list. A new handler makes glibc start
// again from the top. It is refused once all handlers have run, and the thread that ran them then ends the
// process, unless its last flush of stdio needs a lock that this thread holds.
void return_to_handler_list(int status) {
  if (std::atexit([] {}) == 0) return;
  std::this_thread::sleep_for(kLongestWait);
  _exit(status);
}

}  // namespace

void ExitHandler::run_or_wait() {
  const std::thread::id own = std::this_thread::get_id();
  if (std::thread::id first; running_thread_.compare_exchange_strong(first, own)) {
    others_continue_ = steady_clock::now() + kLongestWait;
    run_safely(body_);
    others_continue_ = steady_clock::now() + kTimeForLaterHandlers;
  } else if (first != own) {
    while (steady_clock::now() < others_continue_.load()) std::this_thread::sleep_for(10ms);
  }
}

void ExitHandler::handle(void* self, int status) {
  auto& handler = *static_cast<ExitHandler*>(self);
  if (depth_in_tracer != 0 || getpid() != handler.pid_) return;
  int cancel_state = 0;  // being cancelled inside exit() aborts the process
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  handler.run_or_wait();
  return_to_handler_list(status);
  pthread_setcancelstate(cancel_state, nullptr);
}

// This is atexit() with an argument. With on_exit(), a handler that is registered before main() would run
// after the destructors of CUPTI and the driver.
bool ExitHandler::install(std::function<void()> body) {
  body_ = std::move(body);
  // glibc passes the exit status as a second argument.
  const auto function = reinterpret_cast<void (*)(void*)>(reinterpret_cast<void (*)()>(handle));
  int registered = 0;
  while (registered < kMostExitingThreads &&
         abi::__cxa_atexit(function, this, static_cast<void*>(&__dso_handle)) == 0)
    ++registered;
  return registered != 0;
}

}  // namespace ctrace::injection
