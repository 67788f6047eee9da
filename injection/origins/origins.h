// Where the calling thread is in the program: its NVTX ranges, native stack and Python stack.
#pragma once

#include "injection/origins/interner.h"
#include "injection/origins/native_stack.h"
#include "injection/origins/python_frames.h"
#include "injection/output/output.h"

namespace ctrace::injection {

class Origins {
 public:
  explicit Origins(Output& output) : output_(output), native_(output.recorder) {}

  // Loads what is needed now, because the dynamic loader's lock must not be taken inside a callback.
  void start();

  // 0 if there is nothing to tell.
  OriginId current();
  // Under these ranges, and not the thread's.
  OriginId current(uint32_t range_path);

  // The same wherever the stacks are, whatever the ranges.
  uint64_t current_stacks();

  // The id of a RangePath record; `parent` is another, or 0.
  uint32_t range_path_below(uint32_t parent, const std::string& name);

 private:
  uint32_t current_python_stack();

  Output& output_;
  NativeStacks native_;
  PythonFrames python_;
  Interner python_stacks_;
  Interner range_paths_;
  Interner origins_;
};

}  // namespace ctrace::injection
