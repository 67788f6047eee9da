// All that depends on CUPTI's version. No other file tests it.
#pragma once

#include <optional>
#include <string>

#include "injection/cuda/driver.h"

namespace ctrace::injection {

// The major versions whose record layouts we know.
inline constexpr int kOldestCuptiMajor = 12;
inline constexpr int kNewestCuptiMajor = 13;

// From the number that cuptiGetVersion gives.
Version version_of_cupti(uint32_t api);

// For a version that we cannot use: the range that we can, in words.
std::optional<std::string> supported_range_if_outside(Version version);

struct Quirks {
  // Switching between graph-level and node-level timing crashes CUPTI unless it is done as gate.h says.
  // That was worked out for 12.8 to 13.2, and later release notes change nothing of it; older ones may
  // differ.
  bool switching_is_untried = false;
  // A flush delivers the graph-level record of a replay that is still running, without its times.
  bool flush_spoils_running_replays = false;
  // A launch that fails because of a graph allocation crashes the process under graph-level timing.
  bool refused_launch_crashes = false;
  // With MEMCPY2 activity enabled, some healthy graphs fault on the GPU.
  bool timing_peer_copies_faults = false;
  // After cuptiSubscribe_v2, the activity functions without a version may be refused.
  bool v2_excludes_other_calls = false;
};

Quirks quirks_of(Version version);

}  // namespace ctrace::injection
