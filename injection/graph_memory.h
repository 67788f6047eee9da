// Which graph allocations are held, so that a launch that the driver will refuse is known beforehand.
#pragma once

#include "injection/live_graphs.h"

namespace ctrace::injection {

// Applies a launch's allocations and frees at its entry, where a racing launch will see them. False, with
// nothing changed, if it would allocate what is still held or free what is not.
bool begin_launch_memory(const LiveExecutable& executable);
// Takes them back, after the launch has failed for another reason.
void undo_launch_memory(const LiveExecutable& executable);

void note_free(Address address);

}  // namespace ctrace::injection
