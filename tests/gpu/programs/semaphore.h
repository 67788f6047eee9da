// External semaphores, which only another API can make.
#pragma once

#include <cuda.h>

#include <cstdint>

// A Vulkan timeline semaphore, imported. Null if the machine has no Vulkan loader or driver.
CUexternalSemaphore new_semaphore(uint64_t value);
