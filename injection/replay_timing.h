// Chooses, launch by launch, whether CUPTI times a replay as a whole or by its nodes.
//
// The choice is one process-wide switch, the GRAPH_TRACE activity: on gives one record for a replay, off
// gives one for each node. It rests on, and CUPTI 12.8 to 13.1 crash the process if
//   - an executable that was instantiated while it was off is launched while it is on, or
//   - a launch that fails because of a graph allocation meets it on.
#pragma once

#include <cstdint>

#include "injection/live_graphs.h"
#include "options/options.h"

namespace ctrace::injection {

// Returns the mode in force, which is `node` where switching is not known to be safe.
GraphTrace start_replay_timing(const RecordingOptions& options);

// What a call asked of the switch at its entry; give it back to release() at the call's exit.
enum class SwitchHold : uint8_t { kNone, kWhole, kByNode };

SwitchHold hold_for_instantiation();
SwitchHold hold_for_launch(LiveExecutable& executable);
void release(SwitchHold hold);

// Call before a launch that is bound to fail because of a graph allocation.
void prepare_for_refused_launch();

// The number of the next launch of an executable to be timed by node, after launch `sampled`.
uint64_t next_sample(uint64_t sampled, uint64_t every);

}  // namespace ctrace::injection
