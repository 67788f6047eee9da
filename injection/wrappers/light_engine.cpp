#include "injection/wrappers/light_engine.h"

#include <stdexcept>
#include <thread>

#include "injection/host/threads.h"
#include "injection/origins/nvtx.h"
#include "injection/output/maintenance.h"
#include "injection/wrappers/interception.h"
#include "injection/wrappers/light_calls.h"
#include "recording/process_records.h"

namespace ctrace::injection {
namespace {

class LightEngine final : public Engine {
 public:
  LightEngine(Output& output, Origins& origins) : output_(output), origins_(origins) {}

  void start() override {
    maintenance_.start();
    origins_.start();
    model_origins_.start();
    cuda_.allocators.start(origins_.python());
    timer_.start();
    copies_.start();
    if (output_.options.counters.count() != 0)
      output_.recorder.warn("hardware counters are not sampled: --counters needs --engine=cupti");
    // Apart from the timer's thread, which the driver can hold up while the program hangs.
    start_thread("cupti-trace", [this] {
      while (maintain()) std::this_thread::sleep_for(Maintenance::kPeriod);
    });
    if (output_.options.origins.nvtx) offer_nvtx_handler();
    output_.recorder.write(record::Cuda{.driver_version = api_.version.text(),
                                        .graph_trace = std::string(name_of(output_.options.graph_trace)),
                                        .sample_every = output_.options.sample_every,
                                        .engine = std::string(name_of(EngineKind::kLight)),
                                        .locate = output_.options.locate});
    calls_.start();
  }

  void end() override {
    output_.recorder.leave_call();  // the program may exit from inside one
    cuda_.rebuilds.end();
    if (!timer_.end()) output_.recorder.count(Counter::kFlushTimedOut);
    copies_.report_progress(/*at_once=*/true);
    constexpr std::chrono::seconds kPatience{3};
    has_ended_ = true;
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (is_maintaining_ && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    if (!is_maintaining_) maintenance_.end();
  }

 private:
  bool maintain() {
    is_maintaining_ = true;
    if (!has_ended_) {
      cuda_.rebuilds.renew();
      cuda_.allocators.attach_new_framework();
      maintenance_.run();
    }
    is_maintaining_ = false;
    return !has_ended_;
  }

  Output& output_;
  Origins& origins_;
  const DriverApi api_{load_driver()};
  Objects objects_{api_};
  ModelOrigins model_origins_{output_, origins_};
  CudaState cuda_{output_, model_origins_, objects_, api_};
  Maintenance maintenance_{output_};
  ReplayTimer timer_{api_, output_};
  InstrumentedCopies copies_{api_, cuda_, /*times_nodes=*/true};
  LightCalls calls_{api_, cuda_, objects_, timer_, copies_};
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> is_maintaining_ = false;
};

}  // namespace

std::unique_ptr<Engine> make_light_engine(Output& output, Origins& origins) {
  if (!has_wrappers()) throw std::runtime_error("the light engine was loaded too late: " + preload_advice());
  return std::make_unique<LightEngine>(output, origins);
}

}  // namespace ctrace::injection
