// A call that has come through a wrapper.
#pragma once

#include <cuda.h>

#include <bit>
#include <string_view>

#include "injection/preload/preload.h"

namespace ctrace::injection {

// What CUPTI's callbacks would announce of a call, and what instrumented copies must repeat.
enum class Role : uint8_t {
  kOther,
  kCreatesContext,
  kDestroysContext,
  kEndsPrimaryContext,  // perhaps
  kBeginsCapture,
  kEndsCapture,
  kDestroysStream,
  kCreatesGraph,
  kClonesGraph,
  kDestroysGraph,
  kAddsNode,
  kSetsNode,
  kDestroysNode,
  kRetainsUserObject,
  kInstantiates,
  kLaunches,
  kUpdates,
  kSetsNodeOfExecutable,
  kDestroysExecutable,
};

struct WrappedFunction {
  WrappedFunction() = default;
  explicit WrappedFunction(std::string_view full_name);

  std::string_view name;  // without its suffixes
  Role role = Role::kOther;
  bool per_thread_stream = false;
};

struct WrappedCall {
  size_t index;  // among kWrappedNames
  const WrappedFunction& function;
  DriverFunction driver;
  const Arguments& arguments;
  CUgraphExec instrumented_copy = nullptr;  // to be launched in place of the program's executable
  CUresult result = CUDA_SUCCESS;

  template <class Pointer>
  [[nodiscard]] Pointer argument(size_t position) const {
    return std::bit_cast<Pointer>(arguments[position]);
  }
  // What a call that succeeded has stored through that argument.
  template <class Handle>
  [[nodiscard]] Handle output(size_t position) const {
    return *argument<Handle*>(position);
  }
  // The handle by which any function knows the stream that this one was given.
  [[nodiscard]] CUstream resolve(CUstream stream) const {
    if (stream != nullptr) return stream;
    return function.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }
  [[nodiscard]] bool is(Role role) const { return function.role == role; }
  [[nodiscard]] bool succeeded() const { return result == CUDA_SUCCESS; }
};

}  // namespace ctrace::injection
