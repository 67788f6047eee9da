// What libcupti_trace_preload.so, which stands in front of the driver, and the tracer know of each other.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "injection/preload/wrapped_functions.h"

namespace ctrace::injection {

// On x86-64 and AArch64, each integer or pointer has a register or a word of the stack to itself, and a
// function ignores those past its last. So one signature serves them all.
inline constexpr size_t kMostArguments = 12;
using Word = uint64_t;
using Arguments = std::array<Word, kMostArguments>;
using DriverFunction = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

inline int call_with(DriverFunction function, const Arguments& a) {
  return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

#define CTRACE_NAME(name) #name,
#define CTRACE_NAMES(name, suffix) #name, #name #suffix,
inline constexpr auto kWrappedNames =
    std::to_array<const char*>({CTRACE_WRAPPED_FUNCTIONS(CTRACE_NAME, CTRACE_NAMES)});
#undef CTRACE_NAME
#undef CTRACE_NAMES

// Makes the call. `index` is the function's among kWrappedNames.
using Interceptor = int (*)(size_t index, DriverFunction function, const Arguments& arguments);

// The tracer exports this. The flag is raised if the program is given a function that changes an executable
// and has no wrapper, or a way to one.
using Attach = Interceptor (*)(const std::atomic<bool>* has_unknown_update);
inline constexpr const char* kAttachSymbol = "CuptiTraceAttach";

}  // namespace ctrace::injection
