#include "injection/host/threads.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <system_error>
#include <tuple>

namespace ctrace::injection {

// glibc has gettid only from 2.30.
uint32_t this_thread_id() {
  static thread_local uint32_t id = 0;
  static const int reset_in_children = pthread_atfork(nullptr, nullptr, [] { id = 0; });
  if (id == 0 || reset_in_children != 0) id = static_cast<uint32_t>(syscall(SYS_gettid));
  return id;
}

void start_thread(const char* name, std::function<void()> body) {
  using Body = std::function<void()>;
  auto handed_over = std::make_unique<Body>(std::move(body));
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread{};
  const auto run = [](void* function) -> void* {
    const std::unique_ptr<Body> own(static_cast<Body*>(function));
    run_safely(*own);
    return nullptr;
  };
  const int error = pthread_create(&thread, nullptr, run, handed_over.get());
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  std::ignore = handed_over.release();
  pthread_setname_np(thread, name);
  pthread_detach(thread);
}

}  // namespace ctrace::injection
