// Reads through a pointer that may be the very reason why a call fails. It costs five system calls.
#pragma once

#include <cstddef>
#include <optional>

namespace ctrace::injection {

bool copy_if_readable(void* to, const void* from, size_t bytes);

template <class T>
std::optional<T> read_guarded(const T* pointer) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a handle
  return copy_if_readable(static_cast<void*>(&value), static_cast<const void*>(pointer), sizeof(T))
             ? std::optional(value)
             : std::nullopt;
}

}  // namespace ctrace::injection
