// Makes threads take turns where CUPTI lacks a lock. It keeps tables of the work that the GPU launches
// itself, which making and destroying an executable change. If another thread meanwhile
//   - flushes, work loses its node or the process crashes (12.8 to 13.2);
//   - launches a graph, the process crashes (12.8, 13.0), or both hang on two locks (13.0).
// A turn is no lock: one that lasts long is no longer waited for, since it may be waiting for the waiter.
#pragma once

#include <cstdint>

namespace ctrace::injection {

enum class Turn : uint8_t {
  kNone,
  kShared,  // reads the tables: a flush, launch, upload or update, or the destruction of a node
  kAlone,   // changes them
};

// Call for a conditional node or an executable for device launch. Until then, calls take no turns.
void require_turns();

// Waits for the turns that were asked for earlier and clash with this one. Returns whether there were any.
bool take_turn(Turn turn);
void end_turn();

// Runs `flush` in a shared turn, or returns false if it would have to wait. Within a turn that the thread
// has taken, only what stands before that one counts.
bool try_shared_turn(void (*flush)());

}  // namespace ctrace::injection
