// Keeps other threads out of CUPTI while it takes itself apart at exit, where their calls can crash it.
//
// They wait at the edge of a call, and mostly end with the process. A later exit handler may be waiting for
// one of them, so they are let go after a second.
#pragma once

namespace ctrace::injection {

// Call once CUPTI is loaded, and before our own exit handler is registered.
void prepare_exit_gate();

// By the exiting thread. Waits briefly for calls that are under way.
void close_exit_gate();

// For the calling thread.
bool is_exit_gate_closed();

// Before and after each outermost call.
void pass_exit_gate();

}  // namespace ctrace::injection
