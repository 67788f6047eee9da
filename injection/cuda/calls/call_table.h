// Which CUDA calls are recorded, and by which handler.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "injection/cuda/calls/driver_call.h"

namespace ctrace::injection {

struct CallName {
  std::string written;    // cuStreamBeginCapture
  std::string versioned;  // cuStreamBeginCapture_v2
  bool per_thread_stream = false;
};

// Takes the name of one of CUPTI's callback ids: cuStreamBeginCapture_v2_ptsz, cudaGraphLaunch_v10000.
CallName parse_call_name(std::string_view name);

// Null if the driver call is not recorded.
const CallHandler* find_handler(std::string_view versioned);

// A runtime call needs no handler: it gives its name to the driver calls in it, and those are decoded.
bool is_recorded_runtime_call(std::string_view written);

// A call that is not recorded otherwise is watched: recorded only if it fails or never returns. Programs make
// floods of the rest, whose failures are left to the driver's log.
bool is_watched_call(std::string_view written);

// At its entry, in case it never returns: a call that may wait, and one that would take it at its exit
// anyway.
bool takes_origin_early(std::string_view written);

// For a call without a handler, which is then newer than we are.
bool may_change_graphs(std::string_view written);

// Whether our time in it is measured even while no capture is open: it builds, replays, or may be where we
// flush.
bool counts_own_time(std::string_view written);

// One file each.
std::span<const CallHandler> node_calls();
std::span<const CallHandler> graph_calls();
std::span<const CallHandler> capture_calls();
std::span<const CallHandler> stream_calls();
std::span<const CallHandler> executable_calls();
std::span<const CallHandler> memory_calls();

}  // namespace ctrace::injection
