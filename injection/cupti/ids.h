// CUPTI's numbers for CUDA's objects and calls.
#pragma once

#include <atomic>

#include "injection/cuda/ids.h"
#include "injection/cupti/functions.h"

namespace ctrace::injection {

class CuptiIds final : public Ids {
 public:
  explicit CuptiIds(const Cupti& cupti) : cupti_(cupti) {}

  [[nodiscard]] GraphId of(CUgraph graph) const override;
  [[nodiscard]] NodeId of(CUgraphNode node) const override;
  [[nodiscard]] ExecutableId of(CUgraphExec executable) const override;
  [[nodiscard]] uint32_t of(CUstream stream, CUcontext current, bool per_thread_default) const override;

  // Extends one of CUPTI's 32-bit correlation ids, which wrap, by the ids seen so far.
  Correlation widen(uint32_t correlation);

 private:
  const Cupti& cupti_;
  std::atomic<uint64_t> recent_correlation_ = 0;
};

}  // namespace ctrace::injection
