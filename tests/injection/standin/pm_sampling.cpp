// CUPTI's PM sampling, for a GPU that reads 1,000 bytes a nanosecond, writes 250, and has its SMs active for
// 80% of the time and its tensor cores for 10%. STANDIN_PM_ENABLE is the result of enabling it.
#pragma GCC visibility push(default)
#include <cupti.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#pragma GCC visibility pop

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace {

uint64_t interval = 0;
uint64_t most_samples = 0;
uint64_t before_start = 0;
uint64_t started = 0;
uint64_t stopped = 0;
std::atomic<bool> is_torn_down = false;

// As NVIDIA's libraries do, it sets something up at the first use that an exit handler tears down.
CUptiResult use_static_state() {
  static const int failed = std::atexit([] { is_torn_down = true; });
  if (is_torn_down || failed != 0) std::abort();
  return CUPTI_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params*) { return cuptiGetTimestamp(&stopped); }
CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params*) { return CUPTI_SUCCESS; }
CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params*) { return use_static_state(); }
CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params*) { return use_static_state(); }

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params*) {
  const char* result = std::getenv("STANDIN_PM_ENABLE");
  return result == nullptr ? CUPTI_SUCCESS : static_cast<CUptiResult>(std::strtol(result, nullptr, 10));
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* params) {
  interval = params->samplingInterval;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* params) {
  most_samples = params->maxSamples;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params*) {
  before_start = stopped - (10 * interval);
  return cuptiGetTimestamp(&started);
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params*) {
  const CUptiResult result = cuptiGetTimestamp(&stopped);
  stopped += 1'000'000;  // it is not at once, and the stand-in's work is ahead of the host
  return result;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* params) {
  params->numCompletedSamples = std::min(most_samples, 2 + ((stopped - started) / interval));
  return CUPTI_SUCCESS;
}

// As on a GPU, the first sample reaches back to before the start.
CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* params) {
  params->endTimestamp = started + (params->sampleIndex * interval);
  params->startTimestamp = params->sampleIndex == 0 ? before_start : params->endTimestamp - interval;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* params) {
  const auto time = static_cast<double>(interval);
  std::ranges::copy(std::initializer_list<double>{1000 * time, 250 * time, 80, 10}, params->pMetricValues);
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)
