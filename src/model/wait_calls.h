// Which calls wait for the GPU, and for how much of its work.
#pragma once

#include <cstdint>
#include <string_view>

namespace ctrace {

enum class WaitsFor : uint8_t {
  kNothing,
  kDevice,
  kContext,  // one that the call names, which may have only part of a device
  kStream,
  kOther,    // an event, or anything of Vulkan's
  kItsCopy,  // its own copy, and so the work queued before it
};

// The name may have a suffix, as in the driver's log.
WaitsFor waits_for(std::string_view call);

// Whether the call does nothing but wait.
bool is_wait(std::string_view call);

}  // namespace ctrace
