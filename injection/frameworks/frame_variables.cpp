#include "injection/frameworks/frame_variables.h"

#include "injection/origins/python_variables.h"
#include "recording/evidence_records.h"

namespace ctrace::injection {

struct FrameVariables::Limits {
  size_t frames_with_globals = SIZE_MAX;  // the innermost; globals are slow to read
  size_t locals_of_a_frame = SIZE_MAX;    // with more it is generated code, which holds a model's weights
  bool with_lengths = false;
};

std::vector<record::Variable> FrameVariables::read(std::span<const LivePythonFrame> frames,
                                                   const Limits& limits) {
  constexpr size_t kMostVariables = 128;
  const PythonLayout& python = *origins_.python();
  std::vector<record::Variable> variables;
  size_t frames_read = 0;
  for (uint32_t depth = 0; depth < frames.size() && variables.size() < kMostVariables; ++depth) {
    const LivePythonFrame& frame = frames[depth];
    if (frame.file.bytes.find("-packages/torch/") != std::string_view::npos) continue;
    const auto add = [&](const std::string& name, record::Variable variable) {
      if (variables.size() == kMostVariables) return;
      variable.depth = depth;
      variable.name = output_.recorder.intern(name);
      variables.push_back(std::move(variable));
    };
    const std::vector<PythonLocal> locals = locals_of(python, frame);
    if (locals.size() > limits.locals_of_a_frame) continue;
    for (const PythonLocal& local : locals) {
      record::Variable variable{.is_argument = local.is_argument, .is_shape = true};
      if (const std::optional<int64_t> integer = python.small_integer(local.object)) {
        variable.is_shape = false;
        variable.values = {*integer};
      } else if (limits.with_lengths && python.name_of_type(python.type_of(local.object)) == "list") {
        variable.values = {static_cast<int64_t>(python.length_of(local.object))};
      } else {
        const auto shape = pytorch_->shape_of(local.object);
        variable.values.assign(shape.begin(), shape.end());
      }
      if (!variable.values.empty()) add(local.name.utf8(), std::move(variable));
    }
    if (++frames_read > limits.frames_with_globals || frame.function.bytes != "<module>") continue;
    for (const auto& [name, integer] : integer_globals_of(python, frame)) add(name, {.values = {integer}});
  }
  return variables;
}

std::vector<record::Variable> FrameVariables::at_capture() {
  return is_wanted() ? read(origins_.current_python_frames(), {}) : std::vector<record::Variable>();
}

void FrameVariables::sample_at_launch(const record::Stamp& launch) {
  constexpr Nanoseconds kSpacing = 50'000;
  constexpr Nanoseconds kTimesItsCost = 200;
  if (launch.time < next_sample_.load(std::memory_order_relaxed) || !is_wanted()) return;
  const Nanoseconds began = output_.recorder.now();
  next_sample_ = launch.time + (++samples_ * kSpacing);
  const std::span<const LivePythonFrame> frames = origins_.current_python_frames();
  const record::LaunchVariables sample{
      .stamp = launch,
      .python_stack = origins_.python_stack_of(frames),
      .variables = read(frames, {.frames_with_globals = 2, .locals_of_a_frame = 100, .with_lengths = true})};
  if (!sample.variables.empty()) output_.recorder.write(sample);
  // A script with many globals takes milliseconds.
  next_sample_ = std::max(next_sample_.load(), began + (kTimesItsCost * (output_.recorder.now() - began)));
}

}  // namespace ctrace::injection
