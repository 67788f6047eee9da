#include "analysis/advice/regions.h"

namespace ctrace {

// torch.compile copies several inputs with one kernel, and its warm-up passes through the same file.
Region input_copies(const Process& process, const UntracedStep& step, size_t launch) {
  constexpr size_t kMostKernels = 4;
  Region copies{.first = launch, .end = launch};
  for (size_t kernels = 0; copies.first != 0 && step.waits_before(copies.first).empty(); --copies.first) {
    const GpuRequest& request = step.requests[copies.first - 1];
    if (request.is_copy(kDeviceToDevice)) continue;
    if (!request.is_kernel() || ++kernels > kMostKernels ||
        !process.origin(request.origin).is_in_cudagraph_trees)
      break;
  }
  return copies;
}

std::vector<Region> eager_regions(const Process& process, const UntracedStep& step) {
  std::vector<Region> regions;
  size_t first = 0;
  for (size_t at = 0; at <= step.requests.size(); ++at) {
    const bool is_last = at == step.requests.size();
    if (!is_last && step.requests[at].launch == nullptr) continue;
    if (const size_t end = is_last ? at : input_copies(process, step, at).first; end > first)
      regions.push_back({.first = first, .end = end});
    first = at + 1;
  }
  return regions;
}

CaptureGain gain_of_capturing(const UntracedStep& step, const Region& region) {
  constexpr double kDelayPerLaunch = 5000;
  CaptureGain gain;
  for (size_t first = region.first, end = 0; first < region.end; first = end) {
    double time = -kDelayPerLaunch;
    for (end = first + 1; end < region.end && step.waits_before(end).empty(); ++end)
      time += step.launch_delay(end);
    if (time <= 0) continue;
    gain.region = {.first = gain.time == 0 ? first : gain.region.first, .end = end};
    gain.time += time;
  }
  return gain;
}

}  // namespace ctrace
