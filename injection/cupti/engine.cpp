#include "injection/cupti/engine.h"

#include "injection/cupti/callbacks.h"
#include "injection/cupti/flusher.h"
#include "injection/origins/nvtx.h"
#include "injection/wrappers/locator.h"
#include "recording/process_records.h"

namespace ctrace::injection {
namespace {

class CuptiEngine final : public Engine {
 public:
  CuptiEngine(Output& output, Origins& origins) : output_(output), origins_(origins) {}

  void start() override {
    if (output_.options.locate != 0) prepare_locator();
    callbacks_.subscribe();
    try {
      output_.recorder.clock.follow([this] { return clock_.now(); });
      maintenance_.start();
      origins_.start();
      activity_.start();
      model_origins_.start();
      cuda_.allocators.start(origins_.python());
      flusher_.start();
    } catch (const std::exception&) {
      activity_.stop();
      callbacks_.unsubscribe();
      throw;
    }
    // Nothing is refused from here on.
    if (output_.options.origins.nvtx) offer_nvtx_handler();
    const GraphTrace mode = sampling_.start();
    callbacks_.enable(driver_);
    output_.recorder.write(record::Cuda{.driver_version = driver_.version.text(),
                                        .cupti_version = cupti_.version.text(),
                                        .cupti_path = cupti_.path,
                                        .graph_trace = std::string(name_of(mode)),
                                        .sample_every = output_.options.sample_every,
                                        .locate = locator_ ? output_.options.locate : 0});
    if (locator_) locator_->start();
  }

  void collect() override { flusher_.collect(); }

  void end() override {
    output_.recorder.leave_call();  // the program may exit from inside one
    counters_.end();
    gate_.close_for_exit();
    cuda_.rebuilds.end();
    if (locator_) locator_->end();
    if (!flusher_.end()) output_.recorder.count(Counter::kFlushTimedOut);
  }

  // CUPTI's exit handler is next.
  void after_close() override { gate_.reopen_after(std::chrono::seconds(1)); }

 private:
  void prepare_locator() {
    try {
      locator_.emplace(cuda_, driver_);
    } catch (const std::runtime_error& error) {
      output_.recorder.warn(std::string("--locate is turned off: ") + error.what());
    }
  }

  Output& output_;
  Origins& origins_;
  const Driver driver_ = load_driver();
  const Cupti cupti_ = load_cupti(output_.options.cupti, driver_.version);
  CuptiClock clock_{cupti_};
  CuptiIds ids_{cupti_};
  ModelOrigins model_origins_{output_, origins_};
  CudaState cuda_{output_, model_origins_, ids_, driver_};
  Gate gate_{cupti_, output_.recorder};
  Sampling sampling_{cupti_, gate_, output_};
  Activity activity_{cupti_, ids_, cuda_};
  Maintenance maintenance_{output_};
  Flusher flusher_{cupti_, clock_, gate_, activity_, maintenance_, cuda_};
  HardwareCounters counters_{cupti_, cuda_};
  Callbacks callbacks_{cupti_, ids_, cuda_, gate_, sampling_, activity_, counters_};
  std::optional<Locator> locator_;
};

}  // namespace

std::unique_ptr<Engine> make_cupti_engine(Output& output, Origins& origins) {
  return std::make_unique<CuptiEngine>(output, origins);
}

}  // namespace ctrace::injection
