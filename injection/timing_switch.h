// CUPTI's GRAPH_TRACE activity, a process-wide switch: on, a replay gives one record; off, one for each node.
//
// It rests on. CUPTI crashes the process if
//   - an executable that was instantiated while it was off is launched while it is on (12.8 to 13.1),
//   - it is turned while another thread is inside a graph launch (seen on 13.0), or
//   - a launch that fails because of a graph allocation meets it on (before 13.2).
// So calls announce themselves at their entry and exit, and it is turned only when none is under way.
// No lock is held across the program's call.
#pragma once

#include <cstdint>
#include <string>

namespace ctrace::injection {

// False if CUPTI refuses.
bool turn_switch_on();
// It can be turned off at any time, provided that it never comes on again.
void turn_switch_off_for_good(const std::string& reason);
bool is_switch_off_for_good();

enum class Wish : uint8_t { kAny, kByNode, kWhole };

// Returns whether the launch will be timed by node. A wish is granted where that is safe; for kWhole, after
// a bounded wait for other threads' launches to return.
bool begin_launch(Wish wish);
void end_launch();

// Waits likewise, and gives up timing whole replays if that is not enough.
void begin_instantiation();
void end_instantiation();

}  // namespace ctrace::injection
