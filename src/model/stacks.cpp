#include <algorithm>

#include "model/origins.h"
#include "model/short_name.h"
#include "recording/describe.h"

namespace ctrace {
namespace {

std::string name_of_file(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string name_of_function(const Frame& frame) {
  return frame.module.empty() ? frame.function : plain_function_name(frame.function);
}

bool is_interpreter(const Frame& frame) {
  const std::string name = name_of_file(frame.module);
  return name.starts_with("python") || name.starts_with("libpython");
}

std::vector<Frame> native_frames(const Stacks& stacks, uint32_t id) {
  const auto stack = stacks.native.find(id);
  if (stack == stacks.native.end()) return {};
  std::vector<Frame> frames;
  for (const record::NativeFrame& raw : stack->second) {
    const auto module = stacks.modules.find(raw.module);
    if (module == stacks.modules.end() || is_tracer_or_driver(module->second)) continue;
    const auto symbol = stacks.symbols.find({raw.module, raw.address});
    if (symbol == stacks.symbols.end()) {
      frames.push_back({.function = {}, .file = {}, .module = module->second, .address = raw.address});
      continue;
    }
    for (const record::SourceFrame& source : symbol->second) {
      frames.push_back({.function = source.function,
                        .file = source.file,
                        .line = source.line,
                        .module = module->second,
                        .address = raw.address});
    }
  }
  return frames;
}

// For `kernel<<<...>>>()`, nvcc calls a host function named like the kernel, whose line is the kernel's own.
// That calls __device_stub__ and the kernel's mangled name, which calls the runtime. Any may be inlined or
// absent.
void hide_launch_stubs(std::vector<Frame>& frames) {
  const auto is_stub = [](const Frame& frame) {
    return frame.function.find("__device_stub_") != std::string::npos;
  };
  const auto last_stub = std::ranges::find_if(frames.rbegin(), frames.rend(), is_stub);
  if (last_stub == frames.rend()) return;
  auto first_kept = last_stub.base();
  if (first_kept != frames.end()) {
    const std::string plain = plain_function_name(first_kept->function);
    const std::string name = plain.substr(plain.rfind(':') + 1);
    const auto names_it = [&](const Frame& frame) {
      return is_stub(frame) && frame.function.find(std::to_string(name.size()) + name) != std::string::npos;
    };
    if (std::any_of(frames.begin(), first_kept, names_it) ||
        plain_function_name(last_stub->function).ends_with("__device_stub__" + name))
      ++first_kept;
  }
  frames.erase(frames.begin(), first_kept);
}

}  // namespace

std::string Frame::place(bool whole_path) const {
  if (!file.empty()) return (whole_path ? file : name_of_file(file)) + ":" + std::to_string(line);
  return function.empty() ? name_of_file(module) + "+" + hex(address) : name_of_function(*this);
}

std::string Frame::text(bool whole_path) const {
  if (file.empty()) return function.empty() ? place() : place() + " (" + name_of_file(module) + ")";
  const std::string name = name_of_function(*this);
  return place(whole_path) + (name.empty() ? "" : " in " + name);
}

bool Frame::matches(const std::string& pattern) const {
  return contains_pattern(file.empty() ? module : file, pattern);
}

std::string Frame::function_text() const {
  return file.empty()
             ? text()
             : (qualified.empty() ? name_of_function(*this) : qualified) + " (" + name_of_file(file) + ")";
}

Frame python_frame(const Strings& strings, const record::PythonFrame& raw) {
  return {.function = strings.raw(raw.function),
          .file = strings.raw(raw.file),
          .line = raw.line,
          .module = {},
          .qualified = raw.qualified == StringId{} ? "" : strings.raw(raw.qualified)};
}

std::vector<Frame> thread_stack(const Stacks& stacks, const Strings& strings, const record::Origin& origin) {
  std::vector<Frame> frames = native_frames(stacks, origin.native_stack);
  hide_launch_stubs(frames);
  const auto python = stacks.python.find(origin.python_stack);
  if (python == stacks.python.end()) return frames;
  // The Python frames are inserted as one block, where the native stack first enters the interpreter.
  auto place = std::ranges::find_if(frames, is_interpreter);
  for (const record::PythonFrame& raw : python->second)
    place = std::next(frames.insert(place, python_frame(strings, raw)));
  std::erase_if(frames, is_interpreter);
  return frames;
}

}  // namespace ctrace
