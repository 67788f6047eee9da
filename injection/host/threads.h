// Our own threads, and our state on the program's.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "injection/host/safety.h"

namespace ctrace::injection {

// Starts a detached thread on which none of the program's signals is delivered.
void start_thread(const char* name, std::function<void()> body);

// As the kernel numbers it.
uint32_t this_thread_id();

// One T for each thread, made from the arguments at its first use and destroyed with the thread. Unlike a
// thread_local object, the main thread's survives exit(), and one that is used again while its thread ends is
// made anew.
template <class T, class... Arguments>
T& per_thread(Arguments&... arguments) {
  static thread_local T* instance = nullptr;
  if (instance == nullptr) [[unlikely]] {
    static const std::optional<pthread_key_t> key = [] {
      pthread_key_t made{};
      const auto destroy = [](void* ending) {
        instance = nullptr;
        run_safely([&] { delete static_cast<T*>(ending); });
      };
      return pthread_key_create(&made, destroy) == 0 ? std::optional(made) : std::nullopt;
    }();
    instance = new T(arguments...);
    if (key) pthread_setspecific(*key, instance);
  }
  return *instance;
}

}  // namespace ctrace::injection
