// The owner of all that traces a process, from the options to the hand-over at exit. The CUDA library and the
// Vulkan layer each have one. It is never destroyed, because callbacks may arrive during and after exit.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "injection/origins/origins.h"
#include "injection/output/output.h"

namespace ctrace::injection {

// Where the facts come from.
class Engine {
 public:
  virtual ~Engine() = default;

  // Throws, with the cause, if it cannot trace. It has then given back all that it took.
  virtual void start() = 0;
  // Writes the records of GPU work that has ended, if it would otherwise do so later. It waits for no GPU
  // work.
  virtual void collect() {}
  // At exit, if it has started: collects the last GPU records.
  virtual void end() = 0;
  // Then, once the recording has been closed and finished, which can take seconds.
  virtual void after_close() {}
};

// May throw like Engine::start().
using MakeEngine = std::unique_ptr<Engine> (*)(Output& output, Origins& origins);

// Call once. `file_ending` tells a process's files apart. On any failure it says why and returns null, and
// the program runs untraced.
Engine* start_tracer(std::string_view file_ending, MakeEngine make_engine);

// How far the recording has come.
struct Position {
  uint64_t sequence;  // rises with each launch, failure and change of a graph or of memory
  int64_t time;       // on its own clock
};
// Collects first. Nothing if this process is not being traced.
std::optional<Position> current_position();

}  // namespace ctrace::injection
