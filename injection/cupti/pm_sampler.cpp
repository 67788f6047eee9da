#include "injection/cupti/pm_sampler.h"

#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <stdexcept>

#include "injection/host/libraries.h"

// Each of these functions takes one struct, which begins with its size. The fields follow its name.
#define CTRACE_PM_CALL(function, Params, ...) call(#function, Params##_STRUCT_SIZE, Params{__VA_ARGS__})
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace ctrace::injection {
namespace {

// Added one by one, they would need several passes, which sampling cannot make.
std::array<const char*, 4> metrics = {
    "dram__bytes_read.sum", "dram__bytes_write.sum", "sm__cycles_active.avg.pct_of_peak_sustained_elapsed",
    "sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed"};

// An overflow loses all samples, so there is room for a stop that comes late.
constexpr size_t kHardwareBuffer = size_t{256} << 20U;

std::string remedy_for(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return "; run as root, or load the driver with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_HARDWARE_BUSY:
      return "; another tool, such as Nsight or DCGM, is using this GPU's counters (pause DCGM with `dcgmi "
             "profile --pause`)";
    case CUPTI_ERROR_INVALID_METRIC_NAME:
      return "; this GPU or this CUPTI does not support one of the metrics (CUPTI 13.0 or later is needed)";
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return "; counter samples arrived too fast; try a longer interval, such as --counters=10us";
    default:
      return "";
  }
}

uint64_t whole(double value) {
  return std::isfinite(value) && value > 0 ? static_cast<uint64_t>(std::llround(value)) : 0;
}

void ignoring_failure(const std::function<void()>& release) {
  try {
    release();
  } catch (const std::exception&) {
    return;  // the process gives it back as it exits
  }
}

}  // namespace

template <class Params>
Params PmSampler::call(const char* name, size_t size, Params params) const {
  CUptiResult (*function)(Params*) = nullptr;
  if (!find_function(cupti_.library, name, function))
    throw std::runtime_error(cupti_.path + " lacks the function " + name);
  params.structSize = size;
  if (const CUptiResult result = function(&params); result != CUPTI_SUCCESS)
    throw std::runtime_error(std::string(name) + " returned " + cupti_.describe(result) + remedy_for(result));
  return params;
}

void PmSampler::configure_host(uint32_t device) {
  const auto availability = [&] {
    return CTRACE_PM_CALL(cuptiPmSamplingGetCounterAvailability,
                          CUpti_PmSampling_GetCounterAvailability_Params, .deviceIndex = device,
                          .counterAvailabilityImageSize = availability_.size(),
                          .pCounterAvailabilityImage = availability_.data());
  };
  availability_.resize(availability().counterAvailabilityImageSize);
  availability();
  const char* chip =
      CTRACE_PM_CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, .deviceIndex = device)
          .pChipName;
  host_.reset(CTRACE_PM_CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                             .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING, .pChipName = chip,
                             .pCounterAvailabilityImage = availability_.data())
                  .pHostObject,
              [this](CUpti_Profiler_Host_Object* host) {
                ignoring_failure([&] {
                  CTRACE_PM_CALL(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params,
                                 .pHostObject = host);
                });
              });
  CTRACE_PM_CALL(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
                 .pHostObject = host_.get(), .ppMetricNames = metrics.data(), .numMetrics = metrics.size());
  configuration_.resize(CTRACE_PM_CALL(cuptiProfilerHostGetConfigImageSize,
                                       CUpti_Profiler_Host_GetConfigImageSize_Params,
                                       .pHostObject = host_.get())
                            .configImageSize);
  CTRACE_PM_CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
                 .pHostObject = host_.get(), .configImageSize = configuration_.size(),
                 .pConfigImage = configuration_.data());
}

PmSampler::PmSampler(const Cupti& cupti, uint32_t device, Nanoseconds interval) : cupti_(cupti) {
  // CUPTI opens these by their bare names, and its folder need not be one that the loader searches.
  for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"})
    open_library(std::filesystem::path(cupti.path).replace_filename(name));
  CTRACE_PM_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, .pPriv = nullptr);
  configure_host(device);
  sampling_.reset(CTRACE_PM_CALL(cuptiPmSamplingEnable, CUpti_PmSampling_Enable_Params, .deviceIndex = device)
                      .pPmSamplingObject,
                  [this](CUpti_PmSampling_Object* sampling) {
                    ignoring_failure([&] {
                      CTRACE_PM_CALL(cuptiPmSamplingDisable, CUpti_PmSampling_Disable_Params,
                                     .pPmSamplingObject = sampling);
                    });
                  });
  CTRACE_PM_CALL(cuptiPmSamplingSetConfig, CUpti_PmSampling_SetConfig_Params,
                 .pPmSamplingObject = sampling_.get(), .configSize = configuration_.size(),
                 .pConfig = configuration_.data(), .hardwareBufferSize = kHardwareBuffer,
                 .samplingInterval = static_cast<uint64_t>(interval),
                 .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
  samples_.resize(CTRACE_PM_CALL(cuptiPmSamplingGetCounterDataSize,
                                 CUpti_PmSampling_GetCounterDataSize_Params,
                                 .pPmSamplingObject = sampling_.get(), .pMetricNames = metrics.data(),
                                 .numMetrics = metrics.size(), .maxSamples = kMostSamples)
                      .counterDataSize);
  clear_samples();
}

void PmSampler::clear_samples() {
  CTRACE_PM_CALL(cuptiPmSamplingCounterDataImageInitialize,
                 CUpti_PmSampling_CounterDataImage_Initialize_Params, .pPmSamplingObject = sampling_.get(),
                 .counterDataSize = samples_.size(), .pCounterData = samples_.data());
}

void PmSampler::start() {
  CTRACE_PM_CALL(cuptiPmSamplingStart, CUpti_PmSampling_Start_Params, .pPmSamplingObject = sampling_.get());
}

void PmSampler::stop() {
  CTRACE_PM_CALL(cuptiPmSamplingStop, CUpti_PmSampling_Stop_Params, .pPmSamplingObject = sampling_.get());
}

void PmSampler::read(const std::function<void(uint64_t, const record::CounterSample&)>& take) {
  CTRACE_PM_CALL(cuptiPmSamplingDecodeData, CUpti_PmSampling_DecodeData_Params,
                 .pPmSamplingObject = sampling_.get(), .pCounterDataImage = samples_.data(),
                 .counterDataImageSize = samples_.size());
  const size_t count =
      CTRACE_PM_CALL(cuptiPmSamplingGetCounterDataInfo, CUpti_PmSampling_GetCounterDataInfo_Params,
                     .pCounterDataImage = samples_.data(), .counterDataImageSize = samples_.size())
          .numCompletedSamples;
  for (size_t index = 0; index < count; ++index) {
    const auto times = CTRACE_PM_CALL(
        cuptiPmSamplingCounterDataGetSampleInfo, CUpti_PmSampling_CounterData_GetSampleInfo_Params,
        .pPmSamplingObject = sampling_.get(), .pCounterDataImage = samples_.data(),
        .counterDataImageSize = samples_.size(), .sampleIndex = index);
    std::array<double, metrics.size()> values{};
    CTRACE_PM_CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
                   .pHostObject = host_.get(), .pCounterDataImage = samples_.data(),
                   .counterDataImageSize = samples_.size(), .rangeIndex = index,
                   .ppMetricNames = metrics.data(), .numMetrics = metrics.size(),
                   .pMetricValues = values.data());
    const auto share = [](double percent) {
      return static_cast<uint32_t>(std::min<uint64_t>(whole(percent / 100 * record::CounterSample::kAlways),
                                                      record::CounterSample::kAlways));
    };
    take(times.startTimestamp,
         {.duration = static_cast<Nanoseconds>(times.endTimestamp - times.startTimestamp),
          .bytes_read = whole(values[0]),
          .bytes_written = whole(values[1]),
          .sm_active = share(values[2]),
          .tensor_active = share(values[3])});
  }
  clear_samples();
}

}  // namespace ctrace::injection

#pragma GCC diagnostic pop
#undef CTRACE_PM_CALL
