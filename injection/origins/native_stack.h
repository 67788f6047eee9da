// The calling thread's return addresses, as offsets into modules. Nothing is resolved here.
#pragma once

#include <cstdint>

namespace ctrace::injection {

// libunwind if it can be loaded, privately; otherwise glibc's backtrace, which is several times slower.
void load_unwinder();

// The id of a NativeStack record.
uint32_t current_native_stack();

}  // namespace ctrace::injection
