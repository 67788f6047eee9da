// The thread that collects GPU records from CUPTI while the program runs.
#pragma once

namespace ctrace::injection {

void start_flusher();

// Collects everything, finished or not, and ends the thread. Gives up if CUPTI stops delivering.
void flush_for_the_last_time();

}  // namespace ctrace::injection
