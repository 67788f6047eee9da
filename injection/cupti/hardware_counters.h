// --counters: the thread that samples the GPU's counters for some milliseconds from a launch with node-level
// timing. Decoding takes over ten times as long as sampling, so they cannot run all the time.
#pragma once

#include <atomic>
#include <condition_variable>

#include "injection/cuda/state.h"
#include "injection/cupti/pm_sampler.h"
#include "injection/host/exit_handler.h"

namespace ctrace::injection {

class HardwareCounters {
 public:
  HardwareCounters(const Cupti& cupti, CudaState& cuda)
      : cupti_(cupti), cuda_(cuda), interval_(cuda.output.options.counters.count()) {}

  // At a launch, before it takes the gate. The first one waits for the counters of its GPU to be set up.
  void prepare();
  // At a launch with node-level timing. A rare sample waits for earlier samples to be decoded.
  void cover_launch(bool is_rare);
  // Writes what has been sampled, and releases the counters.
  void end();

 private:
  enum class State : uint8_t { kUnprepared, kBusy, kIdle, kRequested, kSampling, kEnded };
  using Held = std::unique_lock<Mutex<Lock::kLeaf>>;

  void run(uint32_t device);
  void end_before_exit_handlers_of(PmSampler& sampler);
  void sample_on_request(uint32_t device);
  void write_samples(PmSampler& sampler, uint32_t device);
  void change_to(State state);
  [[nodiscard]] std::chrono::nanoseconds period() const {
    return std::chrono::nanoseconds(interval_ * PmSampler::kMostSamples);
  }

  const Cupti& cupti_;
  CudaState& cuda_;
  const Nanoseconds interval_;  // 0 without --counters
  ExitHandler exit_handler_;
  Mutex<Lock::kLeaf> mutex_;
  std::condition_variable_any changed_;
  std::atomic<State> state_ = interval_ == 0 ? State::kEnded : State::kUnprepared;  // changed under the mutex
  std::chrono::steady_clock::time_point started_;
  bool ending_ = false;
};

}  // namespace ctrace::injection
