// What happened during each capture that failed, never ended, or saw a call fail.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

inline constexpr uint32_t kCaptureInvalidated = 901;
inline constexpr uint32_t kCaptureUnjoined = 904;
inline constexpr uint32_t kCaptureIsolation = 905;
inline constexpr uint32_t kCaptureImplicit = 906;
inline constexpr uint32_t kCapturedEvent = 907;
inline constexpr uint32_t kCaptureWrongThread = 908;

// Whether a result means that the call conflicted with a capture. The driver and runtime use the same codes.
constexpr bool is_capture_conflict(uint32_t result) {
  return result >= 900 && result <= kCaptureWrongThread && result != kCaptureInvalidated &&
         result != kCaptureUnjoined;
}

struct CaptureHistory {
  // One of the capture's streams. The first branch is the stream that began the capture.
  struct Branch {
    Stream stream;
    Moment forked;
    std::vector<NodeId> nodes{};
    std::vector<NodeId> next_after{};  // what its next node would depend on
  };

  const Capture* capture = nullptr;
  size_t number = 0;  // from 1, in the process
  std::vector<Branch> branches{};
  size_t nodes = 0;
  NodeId last_node{};
  uint64_t alive_until = 0;                // the last sequence number at which it was certainly valid
  std::optional<Moment> found_dead{};      // when cupti-trace found it invalid, after a failed call
  std::vector<const Failure*> failures{};  // on any thread, in order

  // Whether the failed call was made on one of its streams.
  [[nodiscard]] bool is_on_its_stream(const Process& process, const Failure& failure) const;
  // "capture 3 began at model.py:41 on the main thread in global mode, and captured 212 nodes"
  [[nodiscard]] std::string text(const Process& process) const;
};

// `index` is a position in Process::built.captures.
CaptureHistory history_of(const Process& process, size_t index);

// The captures that failed or never ended, or during which a call failed.
std::vector<CaptureHistory> troubled_captures_of(const Process& process);

}  // namespace ctrace
