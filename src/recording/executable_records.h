// Records of the life of executable graphs.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "recording/call_records.h"

namespace ctrace::record {

// The id under which a node's work is reported, by its index within the executable.
struct RunningNode {
  NodeId node{};
  uint32_t index = 0;
  static void fields(auto& self, auto&& visit) {
    visit("node", self.node);
    visit("index", self.index);
  }
};

// Written whether or not the call succeeded. A failed call's error node is a raw, unresolved handle.
struct Instantiated {
  static constexpr std::string_view kName = "instantiated";
  static constexpr uint32_t kNumber = 34;
  Stamp stamp{};
  GraphId graph{};
  ExecutableId executable{};
  InstantiateFlags flags{};
  DriverResult code{};
  std::optional<InstantiateResult> result{};
  Address error_node{};
  std::vector<RunningNode> nodes{};
  std::optional<int64_t> memory_taken{};  // by how much the GPU's free memory fell during the call
  [[nodiscard]] Retention retention() const {
    return code == DriverResult{} ? Retention::kGraphBuilding : Retention::kFailure;
  }
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("graph", self.graph);
    visit("executable", self.executable);
    visit("flags", self.flags);
    visit("code", self.code);
    visit("result", self.result);
    visit("error node", self.error_node);
    visit("nodes", self.nodes);
    visit("memory taken", self.memory_taken);
  }
};

// Written whether or not the call succeeded; the executable is 0 if the handle was not a live one.
struct Launched {
  static constexpr std::string_view kName = "launched";
  static constexpr uint32_t kNumber = 35;
  Stamp stamp{};
  ExecutableId executable{};
  DriverResult code{};
  uint32_t stream = 0;  // CUPTI's id
  [[nodiscard]] Retention retention() const {
    return code == DriverResult{} ? Retention::kEvictable : Retention::kFailure;
  }
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
    visit("code", self.code);
    visit("stream", self.stream);
  }
};

struct Uploaded {
  static constexpr std::string_view kName = "uploaded";
  static constexpr uint32_t kNumber = 36;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  ExecutableId executable{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
  }
};

// Written whether or not the call succeeded.
struct Updated {
  static constexpr std::string_view kName = "updated";
  static constexpr uint32_t kNumber = 37;
  Stamp stamp{};
  ExecutableId executable{};
  GraphId graph{};
  DriverResult code{};
  std::optional<UpdateResult> result{};
  Address error_node{};
  Address error_from_node{};
  uint64_t earlier_updates = 0;  // the executable's update count, which reveals evicted updates
  [[nodiscard]] Retention retention() const {
    return code == DriverResult{} ? Retention::kGraphBuilding : Retention::kFailure;
  }
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
    visit("graph", self.graph);
    visit("code", self.code);
    visit("result", self.result);
    visit("error node", self.error_node);
    visit("error from node", self.error_from_node);
    visit("earlier updates", self.earlier_updates);
  }
};

struct NodeEnabled {
  static constexpr std::string_view kName = "node enabled";
  static constexpr uint32_t kNumber = 38;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  ExecutableId executable{};
  NodeId node{};
  bool enabled = false;
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
    visit("node", self.node);
    visit("enabled", self.enabled);
  }
};

struct ExecutableDestroyed {
  static constexpr std::string_view kName = "executable destroyed";
  static constexpr uint32_t kNumber = 39;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  ExecutableId executable{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
  }
};

}  // namespace ctrace::record
