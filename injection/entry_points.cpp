// The functions that the library exports: its start, and what `doctor` and the pytest plugin ask of it.
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>

#include "injection/cupti/engine.h"
#include "injection/cupti/functions.h"
#include "injection/host/safety.h"
#include "injection/origins/nvtx.h"
#include "injection/origins/nvtx_payloads.h"
#include "injection/wrappers/interception.h"
#include "injection/wrappers/light_engine.h"
#include "options/setup_probe.h"

namespace ctrace::injection {
namespace {

void start_once(MakeEngine make_engine) {
  static std::once_flag once;
  std::call_once(once, start_tracer, "", make_engine);
}

void report_gpus(const Driver& driver, SetupSink sink, void* user) {
  const CUresult result = driver.init == nullptr ? CUDA_ERROR_NOT_FOUND : driver.init(0);
  int devices = 0;
  if (result != CUDA_SUCCESS || driver.device_count(&devices) != CUDA_SUCCESS || devices == 0) {
    const std::string text = "no usable GPU: cuInit returned " + name_of(static_cast<DriverResult>(result)) +
                             ". Check nvidia-smi and CUDA_VISIBLE_DEVICES";
    return sink(user, "gpu", false, text.c_str());
  }
  for (int index = 0; index < devices; ++index) {
    std::array<char, 256> name{};
    driver.device_name(name.data(), static_cast<int>(name.size()) - 1, index);
    sink(user, "gpu", true, (std::to_string(index) + ": " + name.data()).c_str());
  }
}

void report_setup(bool with_gpus, SetupSink sink, void* user) {
  std::optional<Driver> driver;
  try {
    driver = load_driver();
    sink(user, "driver", true, ("CUDA " + driver->version.text() + ", " + driver->path).c_str());
  } catch (const std::exception& error) {
    return sink(user, "driver", false, error.what());
  }
  try {
    const Cupti found = load_cupti(read_options(environ).options.cupti, driver->version);
    sink(user, "cupti", true, (found.version.text() + ", " + found.path).c_str());
  } catch (const std::exception& error) {
    sink(user, "cupti", false, error.what());
  }
  if (with_gpus) report_gpus(*driver, sink, user);
}

}  // namespace
}  // namespace ctrace::injection

// NOLINTBEGIN(readability-identifier-naming)

// The driver calls this inside the program's first cuInit.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  using namespace ctrace::injection;
  run_safely([] {
    const bool is_light = ctrace::read_options(environ).options.engine == ctrace::EngineKind::kLight;
    if (!is_light || !has_wrappers()) start_once(is_light ? make_light_engine : make_cupti_engine);
  });
  return 1;
}

// libcupti_trace_preload.so calls this before the program's first call. If cuInit then returns and has
// injected nothing of ours, the light engine is meant.
extern "C" __attribute__((visibility("default"))) ctrace::injection::Interceptor CuptiTraceAttach(
    const std::atomic<bool>* has_unknown_update) {
  using namespace ctrace::injection;
  return begin_interception(has_unknown_update, [] { start_once(make_light_engine); });
}

// Each library's copy of NVTX calls this at its first use, on any thread.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    ctrace::injection::GetNvtxTable get_table) {
  return ctrace::injection::attach_to_nvtx(get_table);
}

extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    const void* module_info) {
  return ctrace::injection::attach_to_nvtx_extension(module_info);
}

extern "C" __attribute__((visibility("default"))) void CuptiTraceProbeSetup(bool with_gpus,
                                                                            ctrace::SetupSink sink,
                                                                            void* user) {
  ctrace::injection::run_safely([&] { ctrace::injection::report_setup(with_gpus, sink, user); });
}

// For the pytest plugin, between tests. False if the process is not being traced.
extern "C" __attribute__((visibility("default"))) bool CuptiTracePosition(uint64_t* sequence, int64_t* time) {
  std::optional<ctrace::injection::Position> position;
  ctrace::injection::run_safely([&] { position = ctrace::injection::current_position(); });
  if (position) std::tie(*sequence, *time) = std::pair(position->sequence, position->time);
  return position.has_value();
}

// NOLINTEND(readability-identifier-naming)
