// The functions that we put in the place of the next layer's, one file for each table.
//
// Each passes the program's call on outside run_safely(), so that no failure of ours can lose it.
#pragma once

#include <span>

#include "injection/vulkan/dispatch.h"

namespace ctrace::injection::vulkan {

// For traced devices only.
std::span<const Hook> module_hooks();
std::span<const Hook> command_buffer_hooks();
std::span<const Hook> submission_hooks();

// For all devices of an instance.
std::span<const Hook> label_hooks();

}  // namespace ctrace::injection::vulkan
