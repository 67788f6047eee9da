#include "injection/calls/evidence.h"

#include <bit>

#include "injection/open_captures.h"
#include "injection/vendor.h"

namespace ctrace::injection {

void note_eager_work(const DriverCall& call) {
  if (!own_captures().empty()) write_durable(record::UncapturedWork{.stamp = call.stamp_with_origin()});
}

void note_pageable_memory(const DriverCall& call, const NodeParams& params) {
  const auto* copy = std::get_if<CopyNode>(&params);
  if (copy == nullptr) return;
  for (const CopyEnd* end : {&copy->source, &copy->destination}) {
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;  // stays so for memory that CUDA does not know
    void* answer = &type;
    if (end->memory == MemoryType::kUnified &&
        query(driver().pointer_attributes, 1U, &wanted, &answer, number(end->address)) && type == 0)
      write_durable(record::PageableMemory{.stamp = call.stamp(), .address = end->address});
  }
}

// Another thread's stream could be destroyed while we ask.
void note_capture_states(OutermostCall& call) {
  for (const Address stream : own_captures()) {
    if (CUstreamCaptureStatus status{};
        query(driver().capture_status, std::bit_cast<CUstream>(stream), &status)) {
      write_durable(record::CaptureChecked{
          .stamp = stamp_in(&call), .stream = stream, .alive = status == CU_STREAM_CAPTURE_STATUS_ACTIVE});
    }
  }
}

}  // namespace ctrace::injection
