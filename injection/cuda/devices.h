// The GPUs that the process sees.
#pragma once

#include <optional>

#include "injection/cuda/state.h"

namespace ctrace::injection {

// Records each, and returns their number if the driver could be asked.
std::optional<int> record_devices(const CudaState& cuda);

}  // namespace ctrace::injection
