// CUPTI's pool of the buffers into which the GPU writes timestamps.
//
// Once an executable that was instantiated under graph-level timing has been launched with node-level timing,
// CUPTI reuses none of them (13.0, 13.2). Every later record then takes new room, and when the pool is full a
// launch crashes. No flush, switch or destruction gives the room back. So the buffers are kept out of the
// GPU's memory, and timing ends before the pool does.
#pragma once

#include "injection/cupti/functions.h"

namespace ctrace::injection {

class DeviceBuffers {
 public:
  explicit DeviceBuffers(const Cupti& cupti) : cupti_(cupti) {}

  // Before the first context is made.
  void configure(bool will_switch);
  // Call once a period, with the count of all records so far, and of those still to come. True once.
  bool has_just_run_out(bool has_switched, uint64_t records, uint64_t undelivered);

  [[nodiscard]] uint64_t most_records() const { return most_records_; }

 private:
  const Cupti& cupti_;
  uint64_t most_records_ = 0;
  uint64_t records_before_switch_ = 0;
  bool has_run_out_ = false;
};

}  // namespace ctrace::injection
