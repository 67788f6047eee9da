// Records of what happens around a graph without any CUDA call failing: memory that is freed, code that is
// unloaded, and values that change after capture.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/call_records.h"
#include "recording/origin_records.h"

namespace ctrace::record {

// From here on, the blocks of this framework's allocator are tracked.
struct AllocatorWatched {
  static constexpr std::string_view kName = "allocator watched";
  static constexpr uint32_t kNumber = 68;
  static Retention retention() { return Retention::kDefinition; }
  Allocator allocator{};
  static void fields(auto& self, auto&& visit) { visit("allocator", self.allocator); }
};

// What a caching allocator gave to one tensor or array.
struct Block {
  Allocator allocator{};
  Address address{};
  uint64_t bytes = 0;
  uint64_t after = 0;  // the last sequence number before it was allocated; 0 if that was not seen
  OriginId origin{};
  bool during_capture = false;
  static void fields(auto& self, auto&& visit) {
    visit("allocator", self.allocator);
    visit("address", self.address);
    visit("bytes", self.bytes);
    visit("after", self.after);
    visit("origin", self.origin);
    visit("during capture", self.during_capture);
  }
};

// A block that some node's parameters point into has gone back to its allocator.
struct BlockReleased {
  static constexpr std::string_view kName = "block released";
  static constexpr uint32_t kNumber = 69;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Block block{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("block", self.block);
  }
};

// A live block: one that a new node points at or, at a launch, one that has taken a released block's place.
struct BlockHeld {
  static constexpr std::string_view kName = "block held";
  static constexpr uint32_t kNumber = 70;
  Stamp stamp{};
  Block block{};
  bool at_launch = false;
  [[nodiscard]] Retention retention() const {
    return at_launch ? Retention::kGraphBuilding : Retention::kEvictable;
  }
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("block", self.block);
    visit("at launch", self.at_launch);
  }
};

// Pageable memory that a copy node was given has been freed, or its function is found to have returned.
struct HostMemoryGone {
  static constexpr std::string_view kName = "host memory gone";
  static constexpr uint32_t kNumber = 71;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address address{};
  bool was_on_stack = false;
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("address", self.address);
    visit("was on stack", self.was_on_stack);
  }
};

// A module or library was unloaded, with these kernels that nodes had been given.
struct CodeUnloaded {
  static constexpr std::string_view kName = "code unloaded";
  static constexpr uint32_t kNumber = 72;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  std::vector<Address> functions{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("functions", self.functions);
  }
};

// At a launch, an optimizer's setting differs from what it was when the executable's graph was captured.
struct SettingChanged {
  static constexpr std::string_view kName = "setting changed";
  static constexpr uint32_t kNumber = 73;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};  // with the origin of the launch
  ExecutableId executable{};
  Stamp captured{};  // of the step's first node
  std::string name{};
  std::optional<float> captured_value{};  // each is absent if the setting is a tensor
  std::optional<float> value{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
    visit("captured", self.captured);
    visit("name", self.name);
    visit("captured value", self.captured_value);
    visit("value", self.value);
  }
};

struct LaunchArguments {
  std::vector<Bytes> arguments{};  // the long ones are empty
  static void fields(auto& self, auto&& visit) { visit("arguments", self.arguments); }
};

// The last eager launches of a kernel from one place before a capture, if their arguments differed.
struct WarmUps {
  static constexpr std::string_view kName = "warm-ups";
  static constexpr uint32_t kNumber = 74;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};  // with their origin
  StringId function{};
  Dim3 grid{};
  std::vector<LaunchArguments> launches{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("function", self.function);
    visit("grid", self.grid);
    visit("launches", self.launches);
  }
};

// torch.compile was asked for graphs. If it skipped some, `skipped` holds its reason.
struct GraphsWanted {
  static constexpr std::string_view kName = "graphs wanted";
  static constexpr uint32_t kNumber = 75;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  std::string skipped{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("skipped", self.skipped);
  }
};

struct FailedArgument {
  Address value{};
  GraphId graph{};  // if it is a live graph's handle
  ExecutableId executable{};
  OriginId recorded{};  // if it is an event's: where that was last recorded outside a capture, if known
  static void fields(auto& self, auto&& visit) {
    visit("value", self.value);
    visit("graph", self.graph);
    visit("executable", self.executable);
    visit("recorded", self.recorded);
  }
};

// The first words of a failed graph or event call's parameters. Words beyond its last parameter are junk.
struct FailedArguments {
  static constexpr std::string_view kName = "failed arguments";
  static constexpr uint32_t kNumber = 76;
  static Retention retention() { return Retention::kFailure; }
  Stamp stamp{};
  std::vector<FailedArgument> arguments{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("arguments", self.arguments);
  }
};

// The variables of the Python frames at one of a sample of launches. A list's length counts as its shape.
struct LaunchVariables {
  static constexpr std::string_view kName = "launch variables";
  static constexpr uint32_t kNumber = 77;
  static Retention retention() { return Retention::kEvictable; }
  Stamp stamp{};
  uint32_t python_stack = 0;
  std::vector<Variable> variables{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("python stack", self.python_stack);
    visit("variables", self.variables);
  }
};

// An executable's instrumented copy was created, could not be created, or was discarded.
struct InstrumentedCopyMade {
  static constexpr std::string_view kName = "twin made";
  static constexpr uint32_t kNumber = 79;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  ExecutableId executable{};
  uint32_t grouped = 0;  // nodes that overlap by programmatic edges
  std::string why_not{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
    visit("grouped", self.grouped);
    visit("why not", self.why_not);
  }
};

// The nodes that an executable's oldest unfinished replay is running, according to the marker kernels of
// --locate. Valid until the next such record.
struct NodesInFlight {
  static constexpr std::string_view kName = "nodes in flight";
  static constexpr uint32_t kNumber = 80;
  static Retention retention() { return Retention::kEvictable; }
  Stamp stamp{};
  ExecutableId executable{};
  uint64_t replay = 0;            // from 1; 0 if the replay has since made progress
  std::vector<uint32_t> nodes{};  // as in NodeTime; none if it has not begun
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("executable", self.executable);
    visit("replay", self.replay);
    visit("nodes", self.nodes);
  }
};

}  // namespace ctrace::record
