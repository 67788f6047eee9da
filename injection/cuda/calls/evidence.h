// Facts about a call that only `cupti-trace check` needs.
#pragma once

#include "injection/cuda/calls/driver_call.h"

namespace ctrace::injection {

// For a call that sent work to a stream and made no node.
void note_eager_work(const DriverCall& call, CUfunction function = nullptr);
// The part of that which also applies to a graph launch.
void note_work_outside_capture(const DriverCall& call);

// Begins to watch the memory that a node's parameters point into. Call it before they are numbered. `graph`
// may be 0.
void note_node_memory(const DriverCall& call, GraphId graph, const NodeParams& params);
// What has changed around a live executable that is about to be launched.
void note_before_launch(const DriverCall& call);
// An event was recorded while no capture was open.
void note_eager_event(const DriverCall& call, CUevent event);
// `params` are those of a driver call that has failed.
void note_failed_arguments(CudaState& cuda, OutermostCall& call, const void* params);

// After any call that failed: which of this thread's captures have survived it.
void note_capture_states(CudaState& cuda, OutermostCall& call);

// Once for each such call that succeeds.
void note_unknown_call(CudaState& cuda, const std::string& name);

}  // namespace ctrace::injection
