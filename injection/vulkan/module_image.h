// The sizes of kernels' parameters, from the fatbin, cubin or PTX that holds them. pParams does not say them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "injection/cuda/decode/arguments.h"

namespace ctrace::injection::vulkan {

// By name. A kernel has no value if its parameters are not understood, or differ between architectures.
using KernelLayouts = std::map<std::string, std::optional<Parameters>>;

struct ModuleImage {
  std::string_view format;
  KernelLayouts kernels;
};

// Takes any bytes. Compressed parts of a fatbin are read if libzstd or liblz4 can be loaded.
ModuleImage read_module(std::string_view image);

KernelLayouts kernels_in_ptx(std::string_view text);

}  // namespace ctrace::injection::vulkan
