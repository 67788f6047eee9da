#include "analysis/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "recording/histogram.h"

namespace ctrace {

Distribution distribution_of(std::vector<Nanoseconds> values) {
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto percentile = [&](size_t percent) { return values[nearest_rank(values.size(), percent) - 1]; };
  Distribution distribution{.count = values.size(),
                            .total = std::reduce(values.begin(), values.end()),
                            .min = values.front(),
                            .median = percentile(50),
                            .p99 = percentile(99),
                            .max = values.back()};
  const size_t half = values.size() / 2;
  const auto reach = static_cast<size_t>(std::ceil(1.5 * std::sqrt(static_cast<double>(values.size()))));
  distribution.doubt = std::max(distribution.median - values[half - std::min(half, reach)],
                                values[std::min(half + reach, values.size() - 1)] - distribution.median);
  for (Nanoseconds& value : values) value = std::abs(value - distribution.median);
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  distribution.deviation = *middle;
  return distribution;
}

void ReplayDurations::add(const Process& process, const std::vector<uint32_t>& indices) {
  for (const uint32_t index : indices) {
    const Launch& launch = process.device.launches[index];
    if (launch.succeeded()) ++launches;
    if (launch.timing == Timing::kWhole) whole.push_back(launch.duration);
    if (launch.timing == Timing::kByNode) by_node.push_back(launch.duration);
  }
}

ReplayTimes ReplayDurations::summed_up() && {
  return {.launches = launches,
          .whole = distribution_of(std::move(whole)),
          .by_node = distribution_of(std::move(by_node))};
}

ReplayTimes replay_times(const Process& process, const std::vector<uint32_t>& launches) {
  ReplayDurations durations;
  durations.add(process, launches);
  return std::move(durations).summed_up();
}

Nanoseconds sampling_overhead_of(const Executable& executable) {
  constexpr Nanoseconds kPerKernel = 150;
  return kPerKernel * std::ranges::count_if(executable.layout.slots, [](const Layout::Slot& slot) {
           return slot.node->as<KernelNode>() != nullptr;
         });
}

}  // namespace ctrace
