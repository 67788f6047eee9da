// Our work when the process exits, however many threads call exit() at once.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

namespace ctrace::injection {

// Once installed, it must never be destroyed.
class ExitHandler {
 public:
  // Has `body` run once at exit, before all handlers that were registered earlier. Other threads that call
  // exit() meanwhile wait until a second after it has finished. It is not run in a forked child, or if the
  // program exits from inside our code. Returns false if it cannot be registered.
  [[nodiscard]] bool install(std::function<void()> body);

 private:
  using Time = std::chrono::steady_clock::time_point;

  static void handle(void* self, int status);
  void run_or_wait();

  std::function<void()> body_;
  const pid_t pid_ = getpid();  // a child can be made without fork's handlers
  std::atomic<std::thread::id> running_thread_;
  std::atomic<Time> others_continue_ = Time::max();
};

}  // namespace ctrace::injection
