// Records a node that the current call has made.
#pragma once

#include "injection/cuda/calls/driver_call.h"

namespace ctrace::injection {

void record_added_node(const DriverCall& call, CUgraphNode node, std::vector<Dependency> dependencies,
                       NodeParams params);

// The node that a stream call made because its stream is being captured, or null.
CUgraphNode captured_node(const DriverCall& call);
void record_captured_node(const DriverCall& call, NodeParams params);

// For a captured call whose arguments we do not decode: asks the driver what it made.
void record_captured_nodes_by_query(const DriverCall& call);

}  // namespace ctrace::injection
