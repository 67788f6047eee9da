// Graph launches, and the work that ran on the GPU.
#pragma once

#include <optional>

#include "model/moment.h"
#include "recording/gpu_records.h"

namespace ctrace {

// Decided by the records that arrived, never by the mode that was asked for.
enum class Timing : uint8_t {
  kNothing,
  kWhole,
  kByNode,
  kBounded,  // sampled, but a later replay overwrote the times: the start is measured, the end inferred
};

// How something was matched to its launch.
enum class Certainty : uint8_t { kReported, kInferred, kAmbiguous };

struct Launch {
  Moment moment;  // for a launch from the device: that of the host launch that led to it
  ExecutableId executable{};
  DriverResult code{};
  Timing timing = Timing::kNothing;
  Nanoseconds start = 0;  // on the GPU: first start to last end
  Nanoseconds duration = 0;
  uint32_t device = 0;
  uint32_t stream = 0;
  size_t first_work = 0;  // in Process::device.work
  size_t work_count = 0;
  std::optional<DeviceLaunchMode> from_device;
  uint32_t launcher = kNone;  // for a launch from the device: the inferred launch that started it
  uint32_t count = 1;         // in an outline: also counts the omitted launches just before it

  [[nodiscard]] bool succeeded() const { return code == DriverResult{}; }
  [[nodiscard]] Nanoseconds end() const { return start + duration; }
};

enum class WorkKind : uint8_t { kKernel, kCopy, kMemset };

// There are tens of millions of these, so they are kept small.
struct Work {
  Nanoseconds start = 0;
  Nanoseconds duration = 0;
  Correlation correlation{};
  uint64_t bytes_or_shape = 0;
  NodeId running_as{};  // 0 for eager work
  uint32_t launch = kNone;
  uint32_t slot = kNone;  // in its executable's layout
  uint32_t stream = 0;
  uint16_t device = 0;
  WorkKind kind = WorkKind::kKernel;
  Certainty certainty = Certainty::kReported;
  uint8_t copy_kind = 0;
  uint8_t source = 0;
  uint8_t destination = 0;

  [[nodiscard]] Nanoseconds end() const { return start + duration; }
  [[nodiscard]] ShapeId shape() const { return ShapeId{static_cast<uint32_t>(bytes_or_shape)}; }
  [[nodiscard]] bool replayed() const { return running_as != NodeId{}; }
  [[nodiscard]] ExecutableId executable() const { return ExecutableId{number(graph_of(running_as))}; }
};
static_assert(sizeof(Work) <= 64);

}  // namespace ctrace
