// A driver that is too old for the wrappers.
#include "injection/wrappers/driver_api.h"

#include <gmock/gmock.h>

#include "injection/host/libraries.h"

namespace ctrace::injection {
namespace {

// Expects the error to name the function, which is then added to the driver.
template <class... Arguments>
void expect_missing(const Driver& driver, const std::string& name, CUresult (*&function)(Arguments...)) {
  EXPECT_THAT([&] { const DriverApi api(driver); },
              testing::ThrowsMessage<std::runtime_error>("the NVIDIA driver lacks the function " + name +
                                                         "; install a driver for CUDA 12.8 or later"));
  function = [](Arguments...) { return CUDA_SUCCESS; };
}

TEST(DriverApi, NamesTheFunctionThatTheDriverLacks) {
  Driver driver;
  driver.library = open_library("libm.so.6");
  ASSERT_NE(driver.library, nullptr);
  expect_missing(driver, "cuThreadExchangeStreamCaptureMode", driver.exchange_capture_mode);
  expect_missing(driver, "cuCtxGetDevice", driver.current_device);
  expect_missing(driver, "cuStreamIsCapturing", driver.capture_status);
  expect_missing(driver, "cuMemGetInfo_v2", driver.memory_info);
  expect_missing(driver, "cuGraphNodeGetType", driver.node_type);
  expect_missing(driver, "cuGraphNodeGetDependencies_v2", driver.node_dependencies);
  expect_missing(driver, "cuGraphKernelNodeGetParams_v2", driver.kernel_node_params);
  decltype(&cuCtxGetCurrent) first_of_its_own = nullptr;
  expect_missing(driver, "cuCtxGetCurrent", first_of_its_own);
}

}  // namespace
}  // namespace ctrace::injection
