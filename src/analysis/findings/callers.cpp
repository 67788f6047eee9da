#include "analysis/findings/callers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "analysis/findings/capture_history.h"
#include "model/wait_calls.h"

namespace ctrace {
namespace {

// Part of a path or a function name, and the name to show for it.
using NamedPart = std::pair<std::string_view, std::string_view>;

constexpr auto kLibraries = std::to_array<NamedPart>({{"/libcublas", "cuBLAS"},
                                                      {"/libcudnn", "cuDNN"},
                                                      {"/libnccl", "NCCL"},
                                                      {"/libcusolver", "cuSOLVER"},
                                                      {"/libcusparse", "cuSPARSE"},
                                                      {"/libcufft", "cuFFT"},
                                                      {"/libcurand", "cuRAND"},
                                                      {"/libcutensor", "cuTENSOR"},
                                                      {"cublasCreate", "cuBLAS"},
                                                      {"cudnnCreate", "cuDNN"},
                                                      {"ncclCommInit", "NCCL"},
                                                      {"NCCL::initNCCLComm", "NCCL"},
                                                      {"at::native::try_plans", "cuDNN"},
                                                      {"generate_and_filter_plans", "cuDNN"}});
constexpr auto kCompilers = std::to_array<NamedPart>({{"/torch/_dynamo/convert_frame.py", "torch.compile"},
                                                      {"/_inductor/runtime/benchmarking.py", "torch.compile"},
                                                      {"/_inductor/compile_fx.py", "torch.compile"},
                                                      {"/triton/runtime/autotuner.py", "Triton"},
                                                      {"/triton/compiler/", "Triton"},
                                                      {"/cupy/cuda/compiler.py", "CuPy"},
                                                      {"/numba_cuda/", "Numba"},
                                                      {"/libnvrtc", "NVRTC"},
                                                      {"at::cuda::jit::", "PyTorch's JIT"}});

std::string_view name_in(const std::vector<Frame>& frames, std::span<const NamedPart> parts) {
  for (const Frame& frame : frames) {
    for (const auto& [part, name] : parts) {
      if (contains(frame.module, part) || contains(frame.file, part) || contains(frame.function, part))
        return name;
    }
  }
  return "";
}

bool has(const std::vector<Frame>& frames, std::string_view part) {
  return !name_in(frames, std::array{NamedPart(part, part)}).empty();
}

// The forward line of the last backward work on the default stream before a time.
const Frame* last_backward_on_default_stream(const Process& process, Nanoseconds before) {
  for (const Call& call : std::views::reverse(process.host.calls)) {
    const Origin& origin = process.origin(call.work_origin);
    if (call.start < before && call.stream == kLegacyStream && origin.phase == Phase::kBackward &&
        origin.frame)
      return &*origin.frame;
  }
  return nullptr;
}

CallerAdvice advice_for_autograd(const Process& process, const Failure& failure) {
  const Frame* earlier = last_backward_on_default_stream(process, failure.moment.time);
  return {
      .note =
          "autograd runs each backward operation on the stream of its forward operation, and it still holds "
          "one from a warm-up on the default stream" +
          (earlier == nullptr ? "" : "; the last backward work on that stream was for " + earlier->text()),
      .help =
          "warm up on a side stream, and delete the warm-up's loss and outputs before the capture, because "
          "they keep its autograd graph alive. Construct DistributedDataParallel on a side stream too"};
}

std::optional<CallerAdvice> advice_for_allocator(const std::vector<Frame>& frames, const Failure& failure) {
  if (has(frames, "CachingHostAllocator") || has(frames, "pinned_memory"))
    return CallerAdvice{
        .note = "the pinned memory allocator made that call",
        .help =
            "allocate pinned memory before the capture. If another thread allocates it, as a DataLoader with "
            "pin_memory=True does, pause that thread or capture with capture_error_mode=\"thread_local\""};
  if (!has(frames, "CUDACachingAllocator") && !has(frames, "/cupy/cuda/memory.")) return std::nullopt;
  if (contains(failure.call, "alloc") || contains(failure.call, "Alloc"))
    return CallerAdvice{
        .note = "the caching allocator made that call, because it had no free block for that stream",
        .help =
            "run the same code once before the capture, on the same stream, so that its blocks are cached"};
  return CallerAdvice{.note = "the caching allocator made that call, to release cached memory",
                      .help =
                          "call empty_cache() only outside the capture. If your program does not call it, "
                          "GPU memory ran low: free some before the capture"};
}

}  // namespace

bool is_made_by_a_library(const Process& process, OriginId origin) {
  std::vector<Frame> frames = mixed_stack(process.source.stacks, process.strings, origin);
  frames.erase(std::ranges::find_if(frames, is_users), frames.end());
  return !name_in(frames, kLibraries).empty();
}

std::optional<CallerAdvice> advice_by_caller(const Process& process, const Failure& failure) {
  const Origin& origin = process.origin(failure.moment.origin);
  if (origin.collecting)
    return CallerAdvice{
        .note = "the garbage collector made that call, while destroying an object that was dropped earlier",
        .help =
            "call gc.collect() before the capture and gc.disable() during it, or break the reference cycle "
            "that keeps the object alive"};
  const auto raw = process.source.stacks.origins.find(failure.moment.origin);
  if (raw == process.source.stacks.origins.end()) return std::nullopt;
  std::vector<Frame> frames = thread_stack(process.source.stacks, process.strings, raw->second);
  frames.erase(std::ranges::find_if(frames, is_users), frames.end());
  // Triton's autotuner is also on the stack of every later launch, which can fail for other reasons.
  if (const std::string_view compiler = name_in(frames, kCompilers);
      !compiler.empty() && failure.result != kCaptureImplicit)
    return CallerAdvice{
        .note = fmt::format("{} made that call while compiling, tuning or loading a kernel on first use",
                            compiler),
        .help = "warm up: run the same code once before the capture, with the same shapes and data types"};
  if (has(frames, "ProcessGroupNCCL") && contains(failure.call, "Query"))
    return CallerAdvice{
        .note = "NCCL's watchdog made that call, to poll a collective that was launched before the capture",
        .help =
            "wait for earlier collectives before the capture, or capture with "
            "capture_error_mode=\"thread_local\""};
  if (const std::string_view library = name_in(frames, kLibraries);
      !library.empty() && failure.result != kCaptureImplicit) {
    const bool starts =
        !is_wait(failure.call) || has(frames, "Create") || has(frames, "Init") || has(frames, "plans");
    return CallerAdvice{
        .note = fmt::format("{} made that call{}", library,
                            starts ? " while initialising inside the capture" : " to wait for a result"),
        .help = fmt::format(
            fmt::runtime(
                starts
                    ? "warm {} up: run the same code once before the capture, on the same thread and with "
                      "the same sizes"
                    : "keep this {} call out of the capture, or have it leave its result in device memory"),
            library)};
  }
  if (failure.result == kCaptureImplicit && contains(failure.call, "WaitEvent") &&
      (raw->second.backward || origin.backward_call != OriginId{} || has(frames, "torch::autograd::")))
    return advice_for_autograd(process, failure);
  return advice_for_allocator(frames, failure);
}

}  // namespace ctrace
