// What a record is about, which decides the parts that need it.
#pragma once

#include "model/moment.h"
#include "recording/layout.h"
#include "recording/records.h"

namespace ctrace {

struct Topic {
  enum class Kind : uint8_t {
    kEverywhere,  // definitions, failures, and what harms graphs from outside
    kMemory,      // allocations and the like, which no graph depends on
    kBuilding,    // of a graph or an executable
    kUpdate,      // of an executable
    kReplay,      // a launch, or its GPU work
    kTimeline,    // other calls and work, and ranges
  };

  Kind kind = Kind::kEverywhere;
  Correlation correlation{};  // 0 if it belongs to no call
  Nanoseconds time = 0;
  GraphId graph{};
  ExecutableId executable{};
  bool has_failed = false;
  bool is_end = false;  // of a graph or an executable
};

// The end of a capture does not name its graph: see Plan::graph_ended_by().
Topic topic_of(const ChunkHeader& chunk, const record::Record& record);

}  // namespace ctrace
