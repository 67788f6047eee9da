// The numbers by which the engine knows CUDA's objects, and its GPU records name them.
#pragma once

#include <cuda.h>

#include "recording/values.h"

namespace ctrace::injection {

// These follow the handle, so it must be one that the driver has just made or accepted. Null gives 0.
class Ids {
 public:
  virtual ~Ids() = default;

  [[nodiscard]] virtual GraphId of(CUgraph graph) const = 0;
  [[nodiscard]] virtual NodeId of(CUgraphNode node) const = 0;
  [[nodiscard]] virtual ExecutableId of(CUgraphExec executable) const = 0;
  [[nodiscard]] virtual uint32_t of(CUstream stream, CUcontext current, bool per_thread_default) const = 0;
};

}  // namespace ctrace::injection
