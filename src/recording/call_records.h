// Records of the CUDA calls that the program made.
#pragma once

#include <string>
#include <string_view>

#include "recording/enumerations.h"
#include "recording/retention.h"
#include "recording/values.h"

namespace ctrace::record {

// Orders a change of state among all others in the process, and names the call that caused it.
struct Stamp {
  uint64_t sequence = 0;
  Correlation correlation{};  // 0 outside a recorded call
  Nanoseconds time = 0;
  OriginId origin{};
  Nanoseconds own_time = 0;  // tracer overhead on this thread so far
  static void fields(auto& self, auto&& visit) {
    visit("sequence", self.sequence);
    visit("correlation", self.correlation);
    visit("time", self.time);
    visit("origin", self.origin);
    visit("own time", self.own_time);
  }
};

// A call as the program wrote it: the driver calls nested in a runtime call are folded into it.
struct Call {
  static constexpr std::string_view kName = "call";
  static constexpr uint32_t kNumber = 10;
  StringId name{};
  Api api{};
  Correlation correlation{};
  Nanoseconds start = 0;
  Nanoseconds duration = 0;
  uint32_t result = 0;
  Address stream{};       // the handle, where the call takes one: 1 is the legacy stream, 2 the thread's own
  OriginId origin{};      // set if the call failed, created something or may block
  uint64_t sequence = 0;  // of a call that failed
  uint32_t more_ids = 0;  // how many following correlation ids it also owns: one per command buffer
  Nanoseconds own_time = 0;    // tracer overhead within the duration, if the call builds, replays or waits
  OriginId work_origin{};      // of the eager work that it launched, if that was sampled
  bool changed_state = false;  // another record refers to this call; not stored
  [[nodiscard]] Retention retention() const {
    if (is_failure(result)) return Retention::kFailure;
    return changed_state ? Retention::kWithGraphBuilding : Retention::kEvictable;
  }
  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("api", self.api);
    visit("correlation", self.correlation);
    visit("start", self.start);
    visit("duration", self.duration);
    visit("result", self.result);
    visit("stream", self.stream);
    visit("origin", self.origin);
    visit("sequence", self.sequence);
    visit("more ids", self.more_ids);
    visit("own time", self.own_time);
    visit("work origin", self.work_origin);
  }
};

// The call that a thread was in when the file was last written.
struct OpenCall {
  static constexpr std::string_view kName = "open call";
  static constexpr uint32_t kNumber = 11;
  StringId name{};
  Api api{};
  Correlation correlation{};
  Nanoseconds start = 0;
  OriginId origin{};          // of a call that may wait
  ExecutableId executable{};  // of a launch

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("api", self.api);
    visit("correlation", self.correlation);
    visit("start", self.start);
    visit("origin", self.origin);
    visit("executable", self.executable);
  }
};

struct DriverLog {
  static constexpr std::string_view kName = "driver log";
  static constexpr uint32_t kNumber = 12;
  static Retention retention() { return Retention::kFailure; }
  Stamp stamp{};
  LogLevel level{};
  std::string text{};
  static void fields(auto& self, auto&& visit) {
    visit("stamp", self.stamp);
    visit("level", self.level);
    visit("text", self.text);
  }
};

}  // namespace ctrace::record
