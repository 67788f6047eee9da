// Reads CUlaunchAttributeValue, a union, through the member that each attribute id calls for.
#pragma once

#include <cuda.h>

#include "recording/launch_attributes.h"

namespace ctrace::injection {

struct CudaState;

// An id that is not known keeps its raw bytes.
void decode_attribute(uint32_t id, const CUlaunchAttributeValue& value, LaunchAttributes& attributes);

// Adds what a kernel node has from its stream or function, where that is not the default. False if the
// driver could not be asked.
bool query_attributes(CudaState& cuda, CUgraphNode node, LaunchAttributes& attributes);

}  // namespace ctrace::injection
