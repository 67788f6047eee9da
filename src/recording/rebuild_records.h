// Records of graphs that a program captures again and again.
#pragma once

#include <string_view>
#include <vector>

#include "recording/call_records.h"

namespace ctrace::record {

// How a node's words (node_words.h) differ from those of its counterpart. It also applies to each later node
// of the same kind, up to the next such entry.
struct NodeDifference {
  uint32_t node = 0;             // its index
  std::vector<int64_t> words{};  // pairs: a position, and what to add there

  static void fields(auto& self, auto&& visit) {
    visit("node", self.node);
    visit("words", self.words);
  }
};

// Replaces the node records of a capture that has the same nodes and edges as an earlier capture, but
// different values. It has the last node's stamp.
struct Recaptured {
  static constexpr std::string_view kName = "recaptured";
  static constexpr uint32_t kNumber = 64;
  static Retention retention() { return Retention::kEvictable; }
  Stamp stamp{};
  GraphId graph{};
  GraphId like{};  // as it was captured
  uint32_t nodes = 0;
  std::vector<NodeDifference> differences{};

  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("graph", self.graph);
    visit("like", self.like);
    visit("nodes", self.nodes);
    visit("differences", self.differences);
  }
};

// All the graphs so far that were captured at one call stack and then instantiated or used in an update. It
// supersedes records with the same `first` and fewer builds.
struct BuildTotals {
  static constexpr std::string_view kName = "build totals";
  static constexpr uint32_t kNumber = 65;
  OriginId origin{};
  Stamp first{};  // of the first instantiation or update
  Stamp last{};
  uint64_t builds = 0;
  uint64_t launches = 0;  // up to the last build
  Nanoseconds cost = 0;   // of all builds but the first, without tracer overhead
  Nanoseconds span = 0;   // from the first to the last, likewise
  bool is_final = false;  // not stored

  [[nodiscard]] Retention retention() const { return is_final ? Retention::kFailure : Retention::kEvictable; }
  static void fields(auto& self, auto&& visit) {
    visit("origin", self.origin);
    visit("first", self.first);
    visit("last", self.last);
    visit("builds", self.builds);
    visit("launches", self.launches);
    visit("cost", self.cost);
    visit("span", self.span);
  }
};

}  // namespace ctrace::record
