#include "injection/origins/origins.h"

#include "injection/host/threads.h"
#include "injection/origins/annotations.h"
#include "recording/origin_records.h"

namespace ctrace::injection {

void Origins::start() {
  const OriginKinds kinds = output_.options.origins;
  if (kinds.nvtx) record_annotations_in(&output_);
  if (kinds.native) native_.load_unwinder();
  if (!kinds.python) return;
  if (const std::string problem = python_.find_interpreter(); !problem.empty())
    output_.recorder.warn(problem);
}

// Code objects come and go at the same addresses, so stacks are told apart by their text.
uint32_t Origins::current_python_stack() {
  auto& frames = per_thread<std::vector<LivePythonFrame>>();
  python_.walk(frames);
  if (frames.empty()) return 0;
  uint64_t hash = 0;
  for (const LivePythonFrame& frame : frames)
    hash = mix(mix(mix(hash, frame.file.hash), frame.function.hash), frame.line);
  return python_stacks_.number_of(hash, [&](uint32_t id) {
    Recorder& recorder = output_.recorder;
    record::PythonStack stack{.id = id};
    for (const LivePythonFrame& frame : frames) {
      stack.frames.push_back({.file = recorder.intern(frame.file.utf8()),
                              .function = recorder.intern(frame.function.utf8()),
                              .line = frame.line});
    }
    recorder.write(stack);
  });
}

uint32_t Origins::range_path_below(uint32_t parent, const std::string& name) {
  constexpr size_t kMostPaths = 1U << 16U;  // a name can differ in every step
  const uint64_t hash = mix(parent, std::hash<std::string>()(name));
  if (!range_paths_.has_room_for(hash, kMostPaths)) return parent;
  return range_paths_.number_of(hash, [&](uint32_t id) {
    output_.recorder.write(
        record::RangePath{.id = id, .parent = parent, .name = output_.recorder.intern(name)});
  });
}

OriginId Origins::current() {
  uint32_t path = 0;
  if (output_.options.origins.nvtx)
    for_each_open_range([&](const std::string& name) { path = range_path_below(path, name); });
  return current(path);
}

OriginId Origins::current(uint32_t range_path) {
  const OriginKinds kinds = output_.options.origins;
  record::Origin origin{.native_stack = kinds.native ? native_.current() : 0,
                        .python_stack = kinds.python ? current_python_stack() : 0,
                        .range_path = kinds.nvtx ? range_path : 0};
  if (origin.native_stack == 0 && origin.python_stack == 0 && origin.range_path == 0) return {};
  const uint64_t hash = mix(mix(mix(0, origin.native_stack), origin.python_stack), origin.range_path);
  return OriginId{origins_.number_of(hash, [&](uint32_t id) {
    origin.id = OriginId{id};
    output_.recorder.write(origin);
  })};
}

uint64_t Origins::current_stacks() {
  const OriginKinds kinds = output_.options.origins;
  return mix(mix(0, kinds.native ? native_.current() : 0), kinds.python ? current_python_stack() : 0);
}

}  // namespace ctrace::injection
