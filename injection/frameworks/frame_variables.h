// The integers and shapes in a thread's Python frames, among which are a graph's size and a step's.
#pragma once

#include <memory>

#include "injection/frameworks/pytorch.h"

namespace ctrace::injection {

class FrameVariables {
 public:
  // `pytorch` is null until Python is found.
  FrameVariables(Output& output, Origins& origins, const std::unique_ptr<PyTorch>& pytorch)
      : output_(output), origins_(origins), pytorch_(pytorch) {}

  // What may tell a capture from its siblings.
  std::vector<record::Variable> at_capture();
  // Records them for ever fewer launches: the nth sample comes n times 50 us after the one before, or later.
  void sample_at_launch(const record::Stamp& launch);

 private:
  struct Limits;
  std::vector<record::Variable> read(std::span<const LivePythonFrame> frames, const Limits& limits);
  [[nodiscard]] bool is_wanted() const { return pytorch_ && output_.options.arguments; }

  Output& output_;
  Origins& origins_;
  const std::unique_ptr<PyTorch>& pytorch_;
  std::atomic<Nanoseconds> next_sample_ = 0;
  std::atomic<int64_t> samples_ = 0;
};

}  // namespace ctrace::injection
