// Progress reporting for long operations.
#pragma once

#include <functional>

namespace ctrace {

// Called with the fraction that is done, from 0 to 1. May be empty.
using Progress = std::function<void(double share)>;

// For one of several equal parts of the work.
inline Progress part_of(const Progress& whole, size_t part, size_t parts) {
  if (!whole) return {};
  return [=](double share) { whole((static_cast<double>(part) + share) / static_cast<double>(parts)); };
}

}  // namespace ctrace
