// Where nodes, captures, allocations and failures came from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/module_tree.h"
#include "model/strings.h"
#include "recording/model_records.h"

namespace ctrace {

// The records, as they were read.
struct Stacks {
  std::unordered_map<uint32_t, std::string> modules;
  std::unordered_map<uint32_t, std::vector<record::NativeFrame>> native;
  std::unordered_map<uint32_t, std::vector<record::PythonFrame>> python;
  std::unordered_map<uint32_t, record::RangePath> range_paths;
  std::unordered_map<uint32_t, record::Layer> layers;
  std::unordered_map<uint32_t, record::ModelStack> model_stacks;
  std::map<OriginId, record::Origin> origins;
  std::map<std::pair<uint32_t, Address>, std::vector<record::SourceFrame>> symbols;
  std::map<std::pair<std::string, uint32_t>, std::string> source_lines;
};

struct Frame {
  std::string function;
  std::string file;  // empty without debug information
  uint32_t line = 0;
  std::string module;  // empty for Python
  Address address{};
  std::string qualified{};  // a Python function with its class, where that is known

  // "model.py:13 in norm", "at::native::add (libtorch.so)" or "libtorch.so+0x1234"
  [[nodiscard]] std::string text(bool whole_path = false) const;
  // The start of that: "model.py:13", "at::native::add" or "libtorch.so+0x1234"
  [[nodiscard]] std::string place(bool whole_path = false) const;
  // Without the line: "Block.norm (model.py)"
  [[nodiscard]] std::string function_text() const;
  // Whether its file, or else its module, contains the pattern.
  [[nodiscard]] bool matches(const std::string& pattern) const;
};

// kSetup is building or loading a model, and a compiler's autotuning.
enum class Phase : uint8_t { kUnknown, kForward, kBackward, kOptimizer, kSetup };
// Empty for kUnknown.
std::string_view name_of(Phase phase);

struct Origin {
  std::optional<Frame> frame;    // the line that the user would want
  std::string operation;         // the framework's: "aten::rsqrt"
  std::vector<uint32_t> ranges;  // RangePath ids, outermost first
  std::string text;              // "model.py:13 in norm (aten::rsqrt)"; empty if nothing is known
  ModuleId module{};
  Phase phase = Phase::kUnknown;
  std::vector<Frame> lines{};     // a fused kernel's source lines, `frame` first; empty if there is only one
  std::optional<Frame> caller{};  // the line in the thread's own stack that release 1.0 gave
  std::string compiled_function{};
  bool needs_recompiling = false;  // for an exact line and module
  OriginId backward_call{};        // on autograd's thread: the program's call that it works for
  bool collecting = false;         // Python's garbage collector was running
  // Whether the Python stack passes through the code by which torch.compile captures and replays graphs.
  bool is_in_cudagraph_trees = false;
};

// Python and native frames together, innermost first, without the driver's, the interpreter's and ours.
std::vector<Frame> thread_stack(const Stacks& stacks, const Strings& strings, const record::Origin& origin);
Frame python_frame(const Strings& strings, const record::PythonFrame& raw);
// The same, with the source's frames inside those of compiled code, and the forward operation's stack after
// that of a backward one.
std::vector<Frame> mixed_stack(const Stacks& stacks, const Strings& strings, OriginId id);

// Whether the frame has a source line, and is not a framework's, the system's or generated.
bool is_users(const Frame& frame);
// The same by the rule of release 1.0, which knew fewer frameworks.
bool was_users_in_first_release(const Frame& frame);

// `user_code` holds patterns for the files that are preferred; docs/origins.md gives the rule.
std::unordered_map<OriginId, Origin> choose_origins(const Stacks& stacks, const Strings& strings,
                                                    const std::vector<std::string>& user_code,
                                                    ModuleTree& modules);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Whether the text contains a match of a shell pattern.
bool contains_pattern(const std::string& text, const std::string& pattern);

}  // namespace ctrace
