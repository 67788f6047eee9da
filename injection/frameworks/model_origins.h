// Origins, with what the frameworks add to them.
#pragma once

#include <memory>

#include "injection/frameworks/frame_variables.h"
#include "injection/frameworks/pytorch.h"

namespace ctrace::injection {

class ModelOrigins {
 public:
  ModelOrigins(Output& output, Origins& origins) : output_(output), origins_(origins) {}

  // After the origins have started. The object must then never be destroyed.
  void start();

  // 0 if there is nothing to tell.
  OriginId current();
  // The same wherever the stacks are, whatever the ranges.
  uint64_t current_stacks();

  // "model.py:41": the innermost Python frame outside installed packages, or "".
  std::string current_line();

  // For a launch outside any capture, which cannot afford all that. A thread with Python frames, or in
  // autograd or XLA, gets an origin without the native stack and the program's own ranges. Any other gets its
  // native stack for a sample of each function's launches, and else 0.
  OriginId of_eager_work(const void* function);

  // The first of those alone.
  OriginId quickly();

  // Null if Python's frames are not read.
  [[nodiscard]] const PythonLayout* python() const { return origins_.python(); }

  FrameVariables& variables() { return variables_; }

 private:
  ForwardPlace place_of(record::Origin origin, const std::optional<ForwardPlace>& node);
  std::optional<ForwardPlace> quick_place(const std::optional<ForwardPlace>& node);
  std::optional<ForwardPlace> running_node() { return pytorch_ ? pytorch_->running_node() : std::nullopt; }
  bool has_room_for_eager_origin();

  Output& output_;
  Origins& origins_;
  std::unique_ptr<PyTorch> pytorch_;  // in any Python program
  FrameVariables variables_{output_, origins_, pytorch_};
  std::atomic<uint32_t> newest_eager_origin_ = 0;
  std::atomic<uint64_t> eager_origins_ = 0;
};

}  // namespace ctrace::injection
