// Records of memory and of the contexts that own it.
#pragma once

#include <string_view>

#include "recording/call_records.h"

namespace ctrace::record {

struct Allocated {
  static constexpr std::string_view kName = "allocated";
  static constexpr uint32_t kNumber = 40;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  MemoryKind kind{};
  Address address{};
  uint64_t bytes = 0;
  Address context{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("kind", self.kind);
    visit("address", self.address);
    visit("bytes", self.bytes);
    visit("context", self.context);
  }
};

struct Freed {
  static constexpr std::string_view kName = "freed";
  static constexpr uint32_t kNumber = 41;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address address{};
  uint64_t bytes = 0;  // set only by an unmapping, which may span several mappings
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("address", self.address);
    visit("bytes", self.bytes);
  }
};

struct ContextDestroyed {
  static constexpr std::string_view kName = "context destroyed";
  static constexpr uint32_t kNumber = 42;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address context{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("context", self.context);
  }
};

// A copy node was given this address, which is neither a GPU's nor pinned.
struct PageableMemory {
  static constexpr std::string_view kName = "pageable memory";
  static constexpr uint32_t kNumber = 55;
  static Retention retention() { return Retention::kGraphBuilding; }
  Stamp stamp{};
  Address address{};
  bool watched = false;  // whether its release would be recorded, as a HostMemoryGone

  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("address", self.address);
    visit("watched", self.watched);
  }
};

}  // namespace ctrace::record
