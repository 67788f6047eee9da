// A kernel's name and the layout of its parameters, which only the driver knows.
#pragma once

#include <cuda.h>

#include <memory>

#include "injection/decode/arguments.h"
#include "recording/values.h"

namespace ctrace::injection {

// `handle` is a CUfunction or a CUkernel that the driver has just accepted. Null if it cannot be asked.
std::shared_ptr<const Function> find_function(CUfunction handle);

// Handles are reused after code is unloaded, and a stale layout would make us read past an argument.
void forget_functions();

}  // namespace ctrace::injection
