// Records of what PyTorch knows of an origin. They are written a little after the origins that refer to them,
// so they may be missing if the process was killed.
#pragma once

#include <string_view>
#include <vector>

#include "recording/origin_records.h"

namespace ctrace::record {

// An nn.Module at its place in a model.
struct Layer {
  static constexpr std::string_view kName = "layer";
  static constexpr uint32_t kNumber = 66;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t id = 0;
  uint32_t parent = 0;  // 0 for a whole model
  StringId name{};      // in its parent
  StringId class_name{};
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("parent", self.parent);
    visit("name", self.name);
    visit("class", self.class_name);
  }
};

// An operation of the model's source that compiled code carries out.
struct CompiledOperation {
  std::vector<PythonFrame> frames{};  // from the innermost to the compiled function
  uint32_t layer = 0;
  static void fields(auto& self, auto&& visit) {
    visit("frames", self.frames);
    visit("layer", self.layer);
  }
};

// A Python stack in the model's terms. The fields after `layer` are for one that leads through compiled code.
struct ModelStack {
  static constexpr std::string_view kName = "model stack";
  static constexpr uint32_t kNumber = 67;
  static Retention retention() { return Retention::kDefinition; }
  uint32_t id = 0;
  uint32_t layer = 0;
  std::vector<CompiledOperation> operations{};  // the main one first
  uint32_t depth = 0;                           // of the generated frame in the Python stack
  StringId function{};                          // the compiled function
  bool backward = false;
  bool needs_recompiling = false;  // the compiler's cache lacked the exact line and layer
  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("layer", self.layer);
    visit("operations", self.operations);
    visit("depth", self.depth);
    visit("function", self.function);
    visit("backward", self.backward);
    visit("needs recompiling", self.needs_recompiling);
  }
};

}  // namespace ctrace::record
