// CUPTI's PM sampling of one GPU's DRAM traffic, and of its SMs' and tensor cores' activity.
#pragma once

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>

#include <functional>
#include <memory>
#include <vector>

#include "injection/cupti/functions.h"
#include "recording/gpu_records.h"

namespace ctrace::injection {

// Everything here throws std::runtime_error, with the cause and the remedy. It is for one thread.
class PmSampler {
 public:
  // Between a start and a stop; later ones are lost. CUPTI takes 15 kB for each.
  static constexpr uint32_t kMostSamples = 4000;

  // Takes over half a second, and the GPU's counters, which serve one process at a time.
  PmSampler(const Cupti& cupti, uint32_t device, Nanoseconds interval);

  void start();
  void stop();
  // After stop(): each sample in order, with its start on CUPTI's clock.
  void read(const std::function<void(uint64_t start, const record::CounterSample& sample)>& take);

 private:
  template <class Params>
  Params call(const char* name, size_t size, Params params) const;
  void configure_host(uint32_t device);
  void clear_samples();

  const Cupti& cupti_;
  std::vector<uint8_t> availability_;
  std::vector<uint8_t> configuration_;
  std::vector<uint8_t> samples_;
  std::shared_ptr<CUpti_Profiler_Host_Object> host_;
  std::shared_ptr<CUpti_PmSampling_Object> sampling_;
};

}  // namespace ctrace::injection
