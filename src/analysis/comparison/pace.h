// Whether something that is timed again and again has become slower. docs/diff.md gives the rules.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/moment.h"

namespace ctrace {

inline constexpr size_t kFewestTimes = 10;  // on each side, for a verdict

enum class Pace : uint8_t { kUnknown, kSame, kSlower, kFaster };

struct PaceVerdict {
  Pace pace = Pace::kUnknown;
  Nanoseconds before = 0;  // the times that were compared
  Nanoseconds after = 0;
  Nanoseconds noise = 0;           // of their difference
  bool are_fastest_alike = false;  // the two sides' fastest blocks
  std::string doubt{};             // for kUnknown: why, and what to do

  [[nodiscard]] bool has_changed() const { return pace == Pace::kSlower || pace == Pace::kFaster; }
  [[nodiscard]] double change() const { return static_cast<double>(after - before); }
  [[nodiscard]] double relative_change() const {
    return change() / static_cast<double>(std::max<Nanoseconds>(before, 1));
  }
  // A change that is real, and too small to count.
  [[nodiscard]] bool is_under_threshold() const;
  // Turns a change of at most `share` into kUnknown, for that reason.
  void doubt_up_to(double share, std::string reason);
};

// The times of each recording, in the order in which they were measured.
using TimesByRun = std::vector<std::vector<Nanoseconds>>;

// `threshold` is a share. `things` is what was timed, in the plural.
PaceVerdict judge_pace(const TimesByRun& before, const TimesByRun& after, double threshold,
                       std::string_view things);

}  // namespace ctrace
