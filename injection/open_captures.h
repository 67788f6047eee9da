// The stream captures that are under way, and the thread that began each.
#pragma once

#include <vector>

#include "recording/values.h"

namespace ctrace::injection {

void open_capture(Address stream, Address context);
// Also for a stream that is about to be destroyed, capturing or not.
void close_capture(Address stream);
void close_captures_in(Address context);

bool any_capture_is_open();

// The streams on which the calling thread has begun a capture that is still open.
std::vector<Address> own_captures();

}  // namespace ctrace::injection
