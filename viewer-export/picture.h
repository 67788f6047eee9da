// What the pictures of a graph share, in DOT and in HTML.
#pragma once

#include <string>

#include "analysis/folding.h"
#include "model/trace.h"

namespace ctrace {

// Colours run from pale yellow to red for the item that takes the most time. Untimed ones are white.
class Heat {
 public:
  explicit Heat(const FoldedGraph& graph);
  [[nodiscard]] std::string colour_of(const FoldedGraph::Item& item) const;

 private:
  Nanoseconds most_ = 1;
};

// "16 x 21.3 us = 341 us, 24.1%", or "untimed".
std::string time_text(const Profile& profile, const FoldedGraph::Item& item);

// Empty for a plain edge.
std::string edge_text(const Dependency& edge);

std::string title_of(const Trace& trace, const Profile& profile);

}  // namespace ctrace
