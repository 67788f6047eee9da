// Receives CUPTI's callbacks and the driver's error log.
#pragma once

namespace ctrace::injection {

// Takes CUPTI's one subscription, with no callback enabled yet. Throws, naming the holder, if it is taken.
void subscribe();

// Enables the callbacks of the calls that the call table records or watches.
void enable_callbacks();

}  // namespace ctrace::injection
