// Draws a trace as processes, tracks, slices and arrows.
#pragma once

#include "model/trace.h"
#include "viewer-export/export.h"
#include "viewer-export/timeline_sink.h"

namespace ctrace {

// The tool, driver and options of each recording, and its loss counters.
Json provenance(const Export& what);

void draw_timeline(const Export& what, TimelineSink& sink, const Progress& progress);

}  // namespace ctrace
