// What executables cost: the host's time to build and update them, without the tracer's, and the driver's
// memory.
#pragma once

#include <optional>
#include <vector>

#include "model/process.h"

namespace ctrace {

// From the graph's creation to its last node.
std::optional<Nanoseconds> build_time(const Process& process, const Executable& executable);
std::optional<Nanoseconds> instantiation_time(const Process& process, const Executable& executable);

// The GPU memory that the driver used to instantiate it. Empty if that was not measured, or if the program
// allocated or freed memory during the call.
std::optional<uint64_t> driver_memory(const Process& process, const Executable& executable);

// A call that changed one node of an executable, or all of them.
struct UpdateCall {
  ExecutableId executable{};
  const Call* call = nullptr;
  GraphId from{};  // the source graph, for a whole-graph update
};
// In order.
std::vector<UpdateCall> update_calls(const Process& process);

}  // namespace ctrace
