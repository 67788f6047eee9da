#include "injection/host/fork_guard.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace ctrace::injection {
namespace {

// Each side counts itself in and then looks at the other, so one of the two sees the other.
std::atomic<int> guards = 0;
std::atomic<int> forks = 0;

void wait_for_none(const std::atomic<int>& count) {
  using namespace std::chrono_literals;
  for (const auto deadline = std::chrono::steady_clock::now() + 1s;
       count != 0 && std::chrono::steady_clock::now() < deadline;)
    std::this_thread::sleep_for(20us);
}

}  // namespace

void ForkGuard::install() {
  const auto before = [] {
    ++forks;
    wait_for_none(guards);
  };
  pthread_atfork(before, [] { --forks; }, [] { guards = forks = 0; });
}

ForkGuard::ForkGuard() {
  constexpr int kMostMilliseconds = 1000;
  ++guards;
  for (int waited = 0; forks != 0 && waited < kMostMilliseconds; ++waited) {
    --guards;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ++guards;
  }
}

ForkGuard::~ForkGuard() { --guards; }

}  // namespace ctrace::injection
