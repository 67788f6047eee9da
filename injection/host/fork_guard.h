// Keeps fork() waiting, for a second at most, while a thread of the program holds a lock for us that glibc
// does not reset in the child.
#pragma once

namespace ctrace::injection {

class ForkGuard {
 public:
  // Once, before the first guard.
  static void install();

  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

}  // namespace ctrace::injection
