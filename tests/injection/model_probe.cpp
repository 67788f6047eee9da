// Lets a Python program without a GPU record origins as a launch or a capture would, through ctypes.
#include "injection/frameworks/model_origins.h"
#include "injection/frameworks/optimizers.h"
#include "injection/tracer.h"
#include "recording/graph_records.h"

using namespace ctrace;
using namespace ctrace::injection;

namespace {

struct ProbeEngine final : Engine {
  ProbeEngine(Output& output, Origins& all) : recorder(output.recorder), origins(all), model(output, all) {}

  void start() override {
    origins.start();
    model.start();
  }
  void end() override {}

  Recorder& recorder;
  Origins& origins;
  ModelOrigins model;
  Optimizers optimizers{recorder, model};
};

ProbeEngine* engine = nullptr;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void start() {
  engine = static_cast<ProbeEngine*>(start_tracer("", [](Output& output, Origins& origins) {
    return std::unique_ptr<Engine>(std::make_unique<ProbeEngine>(output, origins));
  }));
}

uint32_t node_origin() { return number(engine->model.current()); }

uint32_t eager_origin() { return number(engine->model.of_eager_work(nullptr)); }

void capture_and_instantiate() {
  const record::Stamp stamp = engine->recorder.stamp(engine->model.current());
  const GraphId graph{static_cast<uint32_t>(stamp.sequence)};
  engine->optimizers.note_captured_node(graph, stamp);
  engine->optimizers.note_source(ExecutableId{1}, graph);
}

void launch() { engine->optimizers.note_launch(ExecutableId{1}); }

void begin_capture() {
  const uint64_t sequence = engine->recorder.next_sequence();
  engine->recorder.write(
      record::CaptureBegan{.stamp = {.sequence = sequence, .origin = engine->model.current()},
                           .graph = GraphId{static_cast<uint32_t>(sequence)},
                           .variables = engine->model.variables().at_capture()});
}
}
#pragma GCC visibility pop
