#include "injection/tracer.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

#include "injection/host/exit_handler.h"
#include "injection/host/log.h"
#include "injection/host/safety.h"
#include "injection/origins/annotations.h"

namespace ctrace::injection {
namespace {

struct Tracer {
  explicit Tracer(const RecordingOptions& options) : output(options) {}

  Output output;
  Origins origins{output};
  std::unique_ptr<Engine> engine;
  ExitHandler exit_handler;
  bool started = false;
  pid_t pid = getpid();
};

// For the handlers that take no argument.
Tracer* tracer = nullptr;
std::atomic<Tracer*> started_tracer = nullptr;  // for other threads

void at_exit() {
  without_exceptions([] {
    end_open_ranges();
    if (tracer->started) tracer->engine->end();
    tracer->output.close();
  });
  if (tracer->started) tracer->engine->after_close();
}

}  // namespace

// The recording is opened first, so that it can say why it holds nothing.
Engine* start_tracer(std::string_view file_ending, MakeEngine make_engine) {
  watch_for_forks();
  const EnvironmentOptions environment = read_options(environ);
  for (const std::string& error : environment.errors) log_line(error + "; using the default");
  for (const std::string& warning : environment.warnings) log_line(warning);
  tracer = new Tracer(environment.options);
  Recorder& recorder = tracer->output.recorder;
  set_failure_handler([](const char* reason) noexcept { tracer->output.recorder.stop(reason); });
  pthread_atfork(nullptr, nullptr, [] { tracer->output.recorder.abandon(); });
  bool has_file = false;
  try {
    tracer->output.open(file_ending);
    has_file = true;
    tracer->engine = make_engine(tracer->output, tracer->origins);
    tracer->engine->start();
    tracer->started = true;
    started_tracer = tracer;
  } catch (const std::exception& error) {
    record_annotations_in(nullptr);
    recorder.warn(std::string("not tracing: ") + error.what());
  }
  recorder.sync();
  // Registered last, so that it runs before the exit handlers of CUPTI and the driver.
  if (has_file && !tracer->exit_handler.install(at_exit))
    recorder.warn("cannot register an exit handler; the last GPU records will be lost");
  return tracer->started ? tracer->engine.get() : nullptr;
}

std::optional<Position> current_position() {
  Tracer* const own = started_tracer;
  if (own == nullptr || getpid() != own->pid) return std::nullopt;
  own->engine->collect();
  return Position{.sequence = own->output.recorder.last_sequence(), .time = own->output.recorder.now()};
}

}  // namespace ctrace::injection
