// Graph launches and eager operations, each with the time at which the host submitted it.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

struct GpuRequest {
  ThreadId thread;
  Nanoseconds made;
  uint32_t device;
  uint32_t stream;
  Nanoseconds start;
  Nanoseconds end;
  const Launch* launch = nullptr;  // either this
  const Work* work = nullptr;      // or eager work,
  OriginId origin{};               // with its origin if that was sampled

  [[nodiscard]] Nanoseconds duration() const { return end - start; }
  [[nodiscard]] bool is_kernel() const { return work != nullptr && work->kind == WorkKind::kKernel; }
  [[nodiscard]] bool is_copy() const { return work != nullptr && work->kind == WorkKind::kCopy; }
  [[nodiscard]] bool is_copy(CopyKind kind) const { return is_copy() && work->copy_kind == number(kind); }
};

inline constexpr CopyKind kHostToDevice{1};
inline constexpr CopyKind kDeviceToHost{2};
inline constexpr CopyKind kDeviceToDevice{8};

// In no order. Launches whose replay has no time are left out.
std::vector<GpuRequest> gpu_requests(const Process& process);

}  // namespace ctrace
