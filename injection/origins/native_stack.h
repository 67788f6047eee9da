// The calling thread's return addresses, as offsets into modules. Nothing is resolved here.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "injection/origins/interner.h"
#include "injection/output/recorder.h"

namespace ctrace::injection {

class NativeStacks {
 public:
  explicit NativeStacks(Recorder& recorder) : recorder_(recorder) {}

  // libunwind if it can be loaded, privately; otherwise glibc's backtrace, which is several times slower.
  void load_unwinder();

  // The id of a NativeStack record.
  uint32_t current();

 private:
  using Unwinder = int (*)(void** addresses, int size);

  Unwinder choose_unwinder();
  void define_stack(uint32_t id, std::span<void* const> addresses);

  Recorder& recorder_;
  Interner stacks_;
  Interner modules_;
  std::atomic<Unwinder> libunwind_ = nullptr;
  std::array<int, 2> libunwind_pipe_{};
  ino_t pipe_inode_ = 0;
};

}  // namespace ctrace::injection
