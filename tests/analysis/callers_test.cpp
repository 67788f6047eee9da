#include "analysis/findings/callers.h"

#include <gmock/gmock.h>

#include "analysis/findings/capture_history.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;

constexpr uint32_t kCaptureUnsupported = 900;

Frame in_library(const std::string& name, const std::string& function) {
  return {.function = function, .file = {}, .module = "/venv/lib/python3.12/site-packages/" + name};
}

Frame in_pytorch(const std::string& function) { return in_library("torch/lib/libtorch_cuda.so", function); }
Frame in_cudnn(const std::string& function) { return in_library("nvidia/cudnn/lib/libcudnn.so.9", function); }
Frame in_program() { return {.function = "step", .file = "/app/main.cu", .line = 7, .module = "/app/main"}; }

// The advice for a call that failed under these frames, innermost first. Empty if there is none.
std::string advice(const std::string& call, const std::vector<Frame>& frames,
                   uint32_t result = kCaptureUnsupported) {
  Process process;
  Stacks& stacks = process.source.stacks;
  for (uint32_t module = 0; const Frame& frame : frames) {
    stacks.modules[++module] = frame.module;
    stacks.native[1].push_back({.module = module});
    stacks.symbols[{module, Address{}}] = {{frame.function, frame.file, frame.line}};
  }
  Failure failure{.moment = {}, .call = call, .result = result, .reason = {}};
  failure.moment.origin = OriginId{1};
  stacks.origins[failure.moment.origin].native_stack = 1;
  const std::optional<CallerAdvice> given = advice_by_caller(process, failure);
  return given ? given->note + "; " + given->help : "";
}

TEST(Callers, LibraryThatStartsUpIsToBeWarmedUp) {
  EXPECT_THAT(advice("cudaFree", {in_cudnn("cudnnCreate"), in_program()}), HasSubstr("warm cuDNN up"));
  EXPECT_THAT(advice("cudaDeviceSynchronize", {in_pytorch("at::native::try_plans"), in_program()}),
              HasSubstr("warm cuDNN up"));
  EXPECT_THAT(advice("cudaMalloc", {in_pytorch("c10d::ProcessGroupNCCL::initNCCLComm"), in_program()}),
              HasSubstr("warm NCCL up"));
}

TEST(Callers, LibraryThatWaitsIsToBeKeptOutOfTheCapture) {
  EXPECT_THAT(advice("cudaStreamSynchronize", {in_cudnn("cudnnBackendExecute"), in_program()}),
              HasSubstr("keep this cuDNN call out of the capture"));
}

TEST(Callers, NcclsWatchdogIsNotTakenForItsStart) {
  EXPECT_THAT(advice("cudaEventQuery", {in_pytorch("c10d::ProcessGroupNCCL::Watchdog::runLoop")}),
              HasSubstr("NCCL's watchdog"));
}

TEST(Callers, AllocatorsAdviceFollowsWhatItDid) {
  const Frame device = in_pytorch("c10::cuda::CUDACachingAllocator::Native::DeviceCachingAllocator::malloc");
  EXPECT_THAT(advice("cudaMalloc", {device, in_program()}), HasSubstr("had no free block"));
  EXPECT_THAT(advice("cudaFree", {device, in_program()}), HasSubstr("to release cached memory"));
  EXPECT_THAT(advice("cudaHostAlloc", {in_pytorch("at::CachingHostAllocatorImpl::allocate"), in_program()}),
              HasSubstr("allocate pinned memory before the capture"));
}

TEST(Callers, ProgramsCallbackIsNotBlamedOnTheLibraryThatCalledIt) {
  EXPECT_EQ(advice("cudaMalloc", {in_program(), in_cudnn("cudnnCreate")}), "");
}

TEST(Callers, WarmUpIsNotAdvisedForUseOfTheLegacyStream) {
  EXPECT_EQ(advice("cudaLaunchKernel", {in_cudnn("cudnnBackendExecute"), in_program()}, kCaptureImplicit),
            "");
}

}  // namespace
}  // namespace ctrace::test
