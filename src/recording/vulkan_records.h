// What only the Vulkan layer writes. For all else, a command buffer is a graph and a submission its launch.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/call_records.h"

namespace ctrace::record {

struct Vulkan {
  static constexpr std::string_view kName = "vulkan";
  static constexpr uint32_t kNumber = 61;
  static Retention retention() { return Retention::kDefinition; }
  std::string api_version{};
  std::string graph_trace{};

  static void fields(auto& self, auto&& visit) {
    visit("vulkan version", self.api_version);
    visit("graph trace", self.graph_trace);
  }
};

struct ModuleLoaded {
  static constexpr std::string_view kName = "module loaded";
  static constexpr uint32_t kNumber = 62;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address module{};
  std::string format{};  // fatbin, cubin, PTX or unknown
  uint64_t bytes = 0;

  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("module", self.module);
    visit("format", self.format);
    visit("bytes", self.bytes);
  }
};

struct FunctionLoaded {
  static constexpr std::string_view kName = "function loaded";
  static constexpr uint32_t kNumber = 63;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address handle{};
  Address module{};
  std::string function{};
  std::optional<std::vector<uint32_t>> parameter_sizes{};

  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("function handle", self.handle);
    visit("module", self.module);
    visit("function", self.function);
    visit("parameter sizes", self.parameter_sizes);
  }
};

}  // namespace ctrace::record
