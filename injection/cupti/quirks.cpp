#include "injection/cupti/quirks.h"

#include <algorithm>

namespace ctrace::injection {

// Up to 12.9 the number counts API revisions; from 13.0 it reads xxyyzz.
Version version_of_cupti(uint32_t api) {
  const int value = static_cast<int>(api);
  if (value >= 130000) return {.major = value / 10000, .minor = value / 100 % 100};
  if (value >= 19) return {.major = 12, .minor = value == 19 ? 0 : std::min(value - 18, 9)};
  return {.major = 11, .minor = 0};
}

std::optional<std::string> supported_range_if_outside(Version version) {
  constexpr Version kOldest{.major = kOldestCuptiMajor, .minor = 3};  // the first with cuptiGetGraphExecId
  if (version >= kOldest && version.major <= kNewestCuptiMajor) return std::nullopt;
  return kOldest.text() + " to " + std::to_string(kNewestCuptiMajor) + ".x";
}

Quirks quirks_of(Version version) {
  const auto from = [&](int major, int minor) { return version >= Version{.major = major, .minor = minor}; };
  return {.switching_is_untried = !from(12, 8),
          .flush_spoils_running_replays = !from(13, 0),
          .refused_launch_crashes = !from(13, 2),
          .timing_peer_copies_faults = from(13, 0) && !from(13, 2),
          .v2_excludes_other_calls = from(13, 3)};
}

}  // namespace ctrace::injection
