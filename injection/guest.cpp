#include "injection/guest.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <system_error>

namespace ctrace::injection {
namespace {

std::atomic<bool> forked = false;

}  // namespace

bool in_forked_child() { return forked.load(std::memory_order_relaxed); }

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

// The kernel answers EFAULT where we would get SIGSEGV. A pipe works in sandboxes that forbid
// process_vm_readv.
bool copy_if_readable(void* to, const void* from, size_t bytes) {
  std::array<int, 2> ends{};
  if (from == nullptr || pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
  const auto expected = static_cast<ssize_t>(bytes);
  const bool copied = write(ends[1], from, bytes) == expected && read(ends[0], to, bytes) == expected;
  for (const int end : ends) close(end);
  return copied;
}

void start_thread(const char* name, void (*body)()) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread{};
  const auto run = [](void* function) -> void* {
    as_guest(reinterpret_cast<void (*)()>(function));
    return nullptr;
  };
  const int error = pthread_create(&thread, nullptr, run, reinterpret_cast<void*>(body));
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  pthread_setname_np(thread, name);
  pthread_detach(thread);
}

}  // namespace ctrace::injection
