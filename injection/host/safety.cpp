#include "injection/host/safety.h"

#include <pthread.h>

#include <atomic>

namespace ctrace::injection {
namespace {

std::atomic<bool> forked = false;
std::atomic<void (*)(const char*) noexcept> failure_handler = nullptr;

}  // namespace

bool in_forked_child() { return forked.load(std::memory_order_relaxed); }

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

void set_failure_handler(void (*handler)(const char* reason) noexcept) { failure_handler = handler; }

void report_failure(const char* reason) noexcept {
  if (const auto handler = failure_handler.load()) handler(reason);
}

}  // namespace ctrace::injection
