// Each change that advice can ask for, in the words of the program's framework.
#pragma once

#include <string_view>

#include "model/process.h"

namespace ctrace {

// The defaults are for a program that calls CUDA itself.
struct Remedies {
  std::string_view capture =
      "capture this work once, between cudaStreamBeginCapture and cudaStreamEndCapture, and call "
      "cudaGraphLaunch in "
      "each step; its addresses and kernel arguments must stay the same";
  std::string_view sizes = "the sizes for which you capture graphs";
  std::string_view join = "capture the graphs and the work between them as one graph";
  std::string_view tiny =
      "capture this work together with the work around it, or several steps at once, as one graph";
  std::string_view copies =
      "have the kernel that produces the input write directly into the buffer that the graph reads";
  std::string_view updates =
      "keep changing values in device memory, and keep buffers at fixed addresses, so that no node needs an "
      "update";
  std::string_view wait =
      "launch the next work before waiting: copy the result to pinned memory with cudaMemcpyAsync, and wait "
      "for an event when the result is needed";
  std::string_view pools = "give the captures one memory pool";
  std::string_view small_grid =
      "divide the kernel's work among more blocks, or run independent work on a parallel branch of the graph";
};

// For the eager work that transformers does around a compiled model.
inline constexpr std::string_view kOwnDecodeLoop =
    "this is generate()'s own sampling and bookkeeping, which it never captures: write the decode loop "
    "yourself, and sample inside the compiled function";

inline constexpr std::string_view kHostCallback =
    "remove the callback (jax.debug.print, jax.debug.callback, pure_callback or io_callback) from the jitted "
    "function, or "
    "return the value as an output and use it after the step";

inline constexpr std::string_view kVulkanWait =
    "submit the next command buffer before waiting, and wait for a fence when the result is needed";

Remedies remedies_for(const Process& process);

}  // namespace ctrace
