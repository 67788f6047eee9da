#include "injection/vulkan/gpu_clock.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ctrace::injection::vulkan {

// The quickest of a few readings, dated halfway through.
bool GpuClock::calibrate() {
  const VkCalibratedTimestampInfoEXT wanted{.sType = VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                            .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT};
  Nanoseconds quickest = std::numeric_limits<Nanoseconds>::max();
  for (int reading = 0; reading < 3; ++reading) {
    uint64_t ticks = 0;
    uint64_t deviation = 0;
    const Nanoseconds before = recorder_.now();
    if (next_.GetCalibratedTimestampsEXT(next_.device, 1, &wanted, &ticks, &deviation) != VK_SUCCESS)
      return false;
    const Nanoseconds took = recorder_.now() - before;
    if (took >= quickest) continue;
    quickest = took;
    ticks_ = ticks;
    time_ = before + (took / 2);
  }
  return true;
}

void GpuClock::adjust(uint64_t first_ticks, uint32_t valid_bits, Nanoseconds submitted) {
  constexpr Nanoseconds kBetweenCalibrations = 200'000'000;  // the clocks drift by some microseconds in that
  if (can_calibrate_ && (!is_set_ || recorder_.now() - time_ > kBetweenCalibrations))
    is_set_ = can_calibrate_ = calibrate();
  if (can_calibrate_) return;
  if (!is_set_)
    recorder_.note(
        "a Vulkan device's clock cannot be calibrated, so its work is shown at the earliest time that it "
        "could have run");
  time_ = is_set_ ? std::max(time_of(first_ticks, valid_bits), submitted) : submitted;
  ticks_ = first_ticks;
  is_set_ = true;
}

Nanoseconds GpuClock::time_of(uint64_t ticks, uint32_t valid_bits) const {
  const uint32_t unused = 64 - valid_bits;
  const int64_t since = static_cast<int64_t>((ticks - ticks_) << unused) / (int64_t{1} << unused);
  return time_ + std::llround(static_cast<double>(since) * period_);
}

}  // namespace ctrace::injection::vulkan
