// Turns a device's timestamps into the recording's times.
#pragma once

#include "injection/output/recorder.h"
#include "injection/vulkan/dispatch.h"

namespace ctrace::injection::vulkan {

class GpuClock {
 public:
  GpuClock(Recorder& recorder, const Next& next, float period, bool can_calibrate)
      : recorder_(recorder), next_(next), period_(period), can_calibrate_(can_calibrate) {}

  // Call before converting a submission's timestamps. Where the device cannot be calibrated, its clock is set
  // so that no submission starts before it was made.
  void adjust(uint64_t first_ticks, uint32_t valid_bits, Nanoseconds submitted);

  [[nodiscard]] Nanoseconds time_of(uint64_t ticks, uint32_t valid_bits) const;

 private:
  bool calibrate();

  Recorder& recorder_;
  const Next& next_;
  double period_;
  bool can_calibrate_;
  bool is_set_ = false;
  uint64_t ticks_ = 0;  // at time_
  Nanoseconds time_ = 0;
};

}  // namespace ctrace::injection::vulkan
