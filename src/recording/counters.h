// Every loss or oddity has a named counter, so that nothing is dropped silently.
#pragma once

#include <cstdint>
#include <string_view>

#include "recording/enumerations.h"

namespace ctrace {

// The numbers are part of the file format: append only.
enum class Counter : uint32_t {
  kDroppedRecords,
  kDropCountUnknown,
  kUntimedWork,
  kUnknownActivity,
  kCuptiErrors,
  kFlushTimedOut,
  kUnknownNodes,
  kDamagedChunks,
  kUnknownRecords,
  kUnmatchedIds,
  kWorkWithoutNode,
  kWorkWithoutLaunch,
  kLaunchesWithoutWork,
  kAmbiguousLaunches,
  kWorkBeforeItsCall,
  kUnpairedUpdates,
  kRecordingStopped,
  kGraphBuildingDropped,
  kUntimedVulkanKernels,
  kUnknownCalls,
  kCuptiTaken,
  kTimingStopped,
};

Enumeration enumeration(Counter);

// What a non-zero value means, as a plural noun phrase that is printed after the number.
std::string_view meaning(Counter counter);

}  // namespace ctrace
