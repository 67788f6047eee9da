// Draws a trace as processes, tracks, slices and arrows.
#pragma once

#include "model/trace.h"
#include "viewer-export/export.h"
#include "viewer-export/timeline_sink.h"

namespace ctrace {

// The Unix time, in nanoseconds, from which the timeline counts.
int64_t timeline_base(const Trace& trace);

// What made each recording, and what it lost.
Json provenance(const Trace& trace);

void draw_timeline(const Export& what, TimelineSink& sink);

}  // namespace ctrace
