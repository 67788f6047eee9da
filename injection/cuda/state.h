// What is known of the program's use of CUDA, and where it is written: all that a call's handler may need.
#pragma once

#include <array>
#include <atomic>

#include "injection/cuda/cached_blocks.h"
#include "injection/cuda/decode/functions.h"
#include "injection/cuda/driver.h"
#include "injection/cuda/graph_memory.h"
#include "injection/cuda/ids.h"
#include "injection/cuda/live_allocations.h"
#include "injection/cuda/live_graphs.h"
#include "injection/cuda/loaded_code.h"
#include "injection/cuda/open_captures.h"
#include "injection/cuda/rebuilds.h"
#include "injection/frameworks/model_origins.h"
#include "injection/frameworks/optimizers.h"
#include "injection/output/output.h"

namespace ctrace::injection {

struct CudaState {
  CudaState(Output& to, ModelOrigins& all_origins, const Ids& engines_ids, const Driver& loaded)
      : output(to),
        origins(all_origins),
        ids(engines_ids),
        driver(to.options.driver_queries ? loaded : Driver()) {}

  Output& output;
  Recorder& recorder = output.recorder;
  ModelOrigins& origins;
  const Ids& ids;
  const Driver driver;  // without any function if queries are off

  LiveGraphs graphs;
  GraphMemory memory;
  LiveAllocations allocations{recorder};
  OpenCaptures captures;
  Rebuilds rebuilds{recorder};
  Functions functions{driver, recorder};
  LoadedCode code{driver};
  GraphUsers users;
  CachedBlocks blocks{output, origins, captures, users};
  Allocators allocators{blocks};
  Optimizers optimizers{recorder, origins};
  // Where events were last recorded outside a capture, by a hash of their handles, of which each keeps half.
  std::array<std::atomic<uint64_t>, 509> event_origins{};
  std::atomic<uint64_t> instantiations = 0;
  std::atomic<uint32_t> refused_attributes = 0;  // a bit for each id that the driver does not know
  // Whether there has been a conditional node or an executable for device launch.
  std::atomic<bool> gpu_launches_work = false;
  // Whether a capture may have made an edge other than a default one.
  std::atomic<bool> has_edge_data = false;
  std::atomic<bool> has_recaptured = false;
  // Counts the changes, other than by its own arguments, to what a captured launch becomes.
  std::atomic<uint64_t> stream_settings = 0;
};

}  // namespace ctrace::injection
