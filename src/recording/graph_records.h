// Records of how graphs are built and changed.
#pragma once

#include <string_view>
#include <vector>

#include "recording/call_records.h"
#include "recording/node_params.h"
#include "recording/origin_records.h"

namespace ctrace::record {

struct GraphCreated {
  static constexpr std::string_view kName = "graph created";
  static constexpr uint32_t kNumber = 19;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  GraphId graph{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("graph", self.graph);
  }
};

struct GraphDestroyed {
  static constexpr std::string_view kName = "graph destroyed";
  static constexpr uint32_t kNumber = 20;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  GraphId graph{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("graph", self.graph);
  }
};

struct NodeCopy {
  NodeId original{};
  NodeId copy{};
  Address handle{};
  static void fields(auto& self, auto&& visit) {
    visit("original", self.original);
    visit("copy", self.copy);
    visit("handle", self.handle);
  }
};

// The ids that the driver created when it copied a graph and the graphs nested in it.
struct GraphCopies {
  std::vector<GraphId> graphs{};  // in order of creation: depth first
  std::vector<NodeCopy> nodes{};
  static void fields(auto& self, auto&& visit) {
    visit("graphs", self.graphs);
    visit("nodes", self.nodes);
  }
};

struct GraphCloned {
  static constexpr std::string_view kName = "graph cloned";
  static constexpr uint32_t kNumber = 21;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  GraphId original{};
  GraphCopies copies{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("original", self.original);
    visit("copies", self.copies);
  }
};

struct NodeAdded {
  static constexpr std::string_view kName = "node added";
  static constexpr uint32_t kNumber = 22;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  NodeId node{};
  Address handle{};
  bool captured = false;
  std::vector<Dependency> dependencies{};
  SharedParams params{};
  GraphCopies nested{};  // a conditional node's bodies, or a child node's own copy of its graph
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("node", self.node);
    visit("handle", self.handle);
    visit("captured", self.captured);
    visit("dependencies", self.dependencies);
    visit("params", self.params);
    visit("nested", self.nested);
  }
};

// A change to a node of a graph or, if an executable is named, to that executable's copy of it.
struct NodeParamsSet {
  static constexpr std::string_view kName = "node params set";
  static constexpr uint32_t kNumber = 23;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  ExecutableId executable{};
  NodeId node{};
  SharedParams params{};
  GraphCopies nested{};
  bool has_attributes = false;  // whether a kernel's attributes are in params; if not, they stay as they were
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
    visit("node", self.node);
    visit("params", self.params);
    visit("nested", self.nested);
    visit("has attributes", self.has_attributes);
  }
};

struct NodeAttributesSet {
  static constexpr std::string_view kName = "node attributes set";
  static constexpr uint32_t kNumber = 24;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  NodeId node{};
  Rare<LaunchAttributes> attributes{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("node", self.node);
    visit("attributes", self.attributes);
  }
};

struct NodeAttributesCopied {
  static constexpr std::string_view kName = "node attributes copied";
  static constexpr uint32_t kNumber = 25;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  NodeId node{};
  NodeId source{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("node", self.node);
    visit("source", self.source);
  }
};

struct NodeDestroyed {
  static constexpr std::string_view kName = "node destroyed";
  static constexpr uint32_t kNumber = 26;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  NodeId node{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("node", self.node);
  }
};

struct Edge {
  NodeId to{};
  Dependency from{};
  static void fields(auto& self, auto&& visit) {
    visit("to", self.to);
    visit("from", self.from);
  }
};

struct EdgesChanged {
  static constexpr std::string_view kName = "edges changed";
  static constexpr uint32_t kNumber = 27;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  bool added = false;
  std::vector<Edge> edges{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("added", self.added);
    visit("edges", self.edges);
  }
};

struct ConditionalHandleCreated {
  static constexpr std::string_view kName = "conditional handle created";
  static constexpr uint32_t kNumber = 28;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  GraphId graph{};
  uint64_t handle = 0;
  uint32_t default_value = 0;
  uint32_t flags = 0;
  Address context{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("graph", self.graph);
    visit("handle", self.handle);
    visit("default value", self.default_value);
    visit("flags", self.flags);
    visit("context", self.context);
  }
};

struct UserObjectChanged {
  static constexpr std::string_view kName = "user object changed";
  static constexpr uint32_t kNumber = 29;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  UserObjectAction action{};
  Address object{};
  uint32_t count = 0;
  GraphId graph{};     // 0 for the program's own references
  bool moved = false;  // whether the graph took over the program's references
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("action", self.action);
    visit("object", self.object);
    visit("count", self.count);
    visit("graph", self.graph);
    visit("moved", self.moved);
  }
};

struct CaptureBegan {
  static constexpr std::string_view kName = "capture began";
  static constexpr uint32_t kNumber = 30;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address stream{};
  GraphId graph{};
  CaptureMode mode{};
  std::vector<Variable> variables{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("stream", self.stream);
    visit("graph", self.graph);
    visit("mode", self.mode);
    visit("variables", self.variables);
  }
};

// Written whether or not the call succeeded.
struct CaptureEnded {
  static constexpr std::string_view kName = "capture ended";
  static constexpr uint32_t kNumber = 31;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address stream{};
  DriverResult result{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("stream", self.stream);
    visit("result", self.result);
  }
};

struct CaptureDependenciesSet {
  static constexpr std::string_view kName = "capture dependencies set";
  static constexpr uint32_t kNumber = 32;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address stream{};
  bool replaced = false;
  std::vector<Dependency> dependencies{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("stream", self.stream);
    visit("replaced", self.replaced);
    visit("dependencies", self.dependencies);
  }
};

// An event recorded or waited for while some capture is open: how streams fork and join.
struct CaptureEvent {
  static constexpr std::string_view kName = "capture event";
  static constexpr uint32_t kNumber = 33;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address stream{};
  Address event{};
  bool wait = false;
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("stream", self.stream);
    visit("event", self.event);
    visit("wait", self.wait);
  }
};

// Whether a capture was still valid after a call of its thread had failed.
struct CaptureChecked {
  static constexpr std::string_view kName = "capture checked";
  static constexpr uint32_t kNumber = 53;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address stream{};
  bool alive = false;

  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("stream", self.stream);
    visit("alive", self.alive);
  }
};

// A thread with an open capture has sent work to a stream outside it.
struct UncapturedWork {
  static constexpr std::string_view kName = "uncaptured work";
  static constexpr uint32_t kNumber = 54;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};

  static void fields(auto& self, auto&& visit) { visit("stamp", self.stamp); }
};

}  // namespace ctrace::record
