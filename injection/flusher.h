// The thread that collects GPU records from CUPTI while the program runs.
#pragma once

#include "recording/values.h"

namespace ctrace::injection {

void start_flusher();

// A flush makes CUPTI 12.8 deliver a whole replay that is still running, without times. So before 13.0 there
// is none while a stream has a launch that the program has not waited for, and one that falls due is made as
// a wait returns. A wait with the null stream counts for all.
void note_launch(Address stream);
void note_wait(Address stream);
void flush_if_harmless();

// Collects everything, finished or not, and ends the thread. Gives up if CUPTI stops delivering.
void flush_for_the_last_time();

}  // namespace ctrace::injection
