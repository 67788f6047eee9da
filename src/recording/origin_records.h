// Records of where in the program things came from.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "recording/retention.h"
#include "recording/values.h"

namespace ctrace::record {

// A program or library that some stack leads through.
struct Module {
  static constexpr std::string_view kName = "module";
  static constexpr uint32_t kNumber = 43;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t id = 0;
  std::string path{};
  Bytes build_id{};
  uint64_t size = 0;  // with `modified`, identifies a file that has no build id
  int64_t modified = 0;
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("path", self.path);
    visit("build id", self.build_id);
    visit("size", self.size);
    visit("modified", self.modified);
  }
};

// A return address, as the module's file has it.
struct NativeFrame {
  uint32_t module = 0;
  Address address{};
  static void fields(auto& self, auto&& visit) {
    visit("module", self.module);
    visit("address", self.address);
  }
};

// Stacks run from the innermost frame outwards.
struct NativeStack {
  static constexpr std::string_view kName = "native stack";
  static constexpr uint32_t kNumber = 44;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t id = 0;
  std::vector<NativeFrame> frames{};
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("frames", self.frames);
  }
};

struct PythonFrame {
  StringId file{};
  StringId function{};
  uint32_t line = 0;
  StringId qualified{};  // the function with its class, if that is known and differs
  static void fields(auto& self, auto&& visit) {
    visit("file", self.file);
    visit("function", self.function);
    visit("line", self.line);
    visit("qualified", self.qualified);
  }
};

struct PythonStack {
  static constexpr std::string_view kName = "python stack";
  static constexpr uint32_t kNumber = 45;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t id = 0;
  std::vector<PythonFrame> frames{};
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("frames", self.frames);
  }
};

// An NVTX range with all that were open around it.
struct RangePath {
  static constexpr std::string_view kName = "range path";
  static constexpr uint32_t kNumber = 46;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t id = 0;
  uint32_t parent = 0;
  StringId name{};
  StringId locations{};  // the source locations in its payload, as XLA writes them
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("parent", self.parent);
    visit("name", self.name);
    visit("locations", self.locations);
  }
};

// Each part is 0 if there was none.
struct Origin {
  static constexpr std::string_view kName = "origin";
  static constexpr uint32_t kNumber = 47;
  static Retention retention() { return Retention::kDefinition; }
  OriginId id{};
  uint32_t native_stack = 0;
  uint32_t python_stack = 0;
  uint32_t range_path = 0;
  uint32_t model_stack = 0;
  bool backward = false;     // autograd was running one of its nodes
  OriginId forward{};        // where that node was created
  OriginId backward_call{};  // on autograd's thread: the program's call that it works for
  bool collecting = false;   // Python's garbage collector was running
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("native stack", self.native_stack);
    visit("python stack", self.python_stack);
    visit("range path", self.range_path);
    visit("model stack", self.model_stack);
    visit("backward", self.backward);
    visit("forward", self.forward);
    visit("backward call", self.backward_call);
    visit("collecting", self.collecting);
  }
};

struct SourceFrame {
  std::string function{};  // demangled
  std::string file{};
  uint32_t line = 0;
  static void fields(auto& self, auto&& visit) {
    visit("function", self.function);
    visit("file", self.file);
    visit("line", self.line);
  }
};

// The frames that `finish` resolved an address to, inlined calls first.
struct Symbol {
  static constexpr std::string_view kName = "symbol";
  static constexpr uint32_t kNumber = 48;
  static Retention retention() { return Retention::kDefinition; }
  NativeFrame frame{};
  std::vector<SourceFrame> frames{};
  static void fields(auto& self, auto&& visit) {
    visit("frame", self.frame);
    visit("frames", self.frames);
  }
};

struct SourceLine {
  static constexpr std::string_view kName = "source line";
  static constexpr uint32_t kNumber = 49;
  static Retention retention() { return Retention::kDefinition; }
  std::string file{};
  uint32_t line = 0;
  std::string text{};
  static void fields(auto& self, auto&& visit) {
    visit("file", self.file);
    visit("line", self.line);
    visit("text", self.text);
  }
};

// An NVTX range, written when it ends, or a mark.
struct Annotation {
  static constexpr std::string_view kName = "annotation";
  static constexpr uint32_t kNumber = 50;
  static Retention retention() { return Retention::kEvictable; }
  ThreadId thread{};  // that began it
  Nanoseconds start = 0;
  Nanoseconds duration = 0;
  bool mark = false;
  std::string text{};
  std::string domain{};
  static void fields(auto& self, auto&& visit) {
    visit("thread", self.thread);
    visit("start", self.start);
    visit("duration", self.duration);
    visit("mark", self.mark);
    visit("text", self.text);
    visit("domain", self.domain);
  }
};

struct ThreadNamed {
  static constexpr std::string_view kName = "thread named";
  static constexpr uint32_t kNumber = 51;
  static Retention retention() { return Retention::kDefinition; }
  ThreadId thread{};
  std::string name{};
  static void fields(auto& self, auto&& visit) {
    visit("thread", self.thread);
    visit("name", self.name);
  }
};

struct StreamNamed {
  static constexpr std::string_view kName = "stream named";
  static constexpr uint32_t kNumber = 52;
  static Retention retention() { return Retention::kDefinition; }
  Address stream{};
  std::string name{};
  static void fields(auto& self, auto&& visit) {
    visit("stream", self.stream);
    visit("name", self.name);
  }
};

// A small integer, or a tensor's shape, in one of the program's Python frames.
struct Variable {
  uint32_t depth = 0;  // of the frame in the Python stack
  StringId name{};
  bool is_argument = false;
  bool is_shape = false;
  std::vector<int64_t> values{};
  static void fields(auto& self, auto&& visit) {
    visit("depth", self.depth);
    visit("name", self.name);
    visit("is argument", self.is_argument);
    visit("is shape", self.is_shape);
    visit("values", self.values);
  }
};

}  // namespace ctrace::record

namespace ctrace {

// Whether a module's frames are hidden: every stack starts in them.
inline bool is_tracer_or_driver(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libcupti") || name.starts_with("libcuda.so") || name.starts_with("libcudart.so") ||
         name.starts_with("libVkLayer_") || name.starts_with("libvulkan.so");
}

}  // namespace ctrace
