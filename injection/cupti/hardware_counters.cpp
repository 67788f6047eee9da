#include "injection/cupti/hardware_counters.h"

#include "injection/host/threads.h"

namespace ctrace::injection {

void HardwareCounters::prepare() {
  if (state_ != State::kUnprepared || cuda_.captures.any()) return;
  int device = 0;
  query(cuda_.driver.current_device, &device);
  Held held(mutex_);
  if (state_ != State::kUnprepared) return;
  start_thread("cupti-counters", [this, device] { run(static_cast<uint32_t>(device)); });
  state_ = State::kBusy;
  changed_.wait_for(held, std::chrono::seconds(5), [&] { return state_ != State::kBusy; });
}

void HardwareCounters::cover_launch(bool is_rare) {
  if (state_ == State::kEnded || state_ == State::kUnprepared || cuda_.captures.any()) return;
  Held held(mutex_);
  if (state_ == State::kSampling && std::chrono::steady_clock::now() < started_ + period() / 2) return;
  if (is_rare)
    changed_.wait_for(held, std::chrono::seconds(1),
                      [&] { return state_ != State::kBusy && state_ != State::kSampling; });
  if (state_ != State::kIdle && state_ != State::kRequested) return;
  state_ = State::kRequested;
  changed_.notify_all();
  changed_.wait_for(held, std::chrono::milliseconds(50), [&] { return state_ != State::kRequested; });
}

void HardwareCounters::end() {
  Held held(mutex_);
  if (state_ == State::kUnprepared) state_ = State::kEnded;
  ending_ = true;
  changed_.notify_all();
  changed_.wait_for(held, std::chrono::seconds(3), [&] { return state_ == State::kEnded; });
}

void HardwareCounters::change_to(State state) {
  const std::scoped_lock lock(mutex_);
  state_ = state;
  if (state == State::kSampling) started_ = std::chrono::steady_clock::now();
  changed_.notify_all();
}

void HardwareCounters::write_samples(PmSampler& sampler, uint32_t device) {
  constexpr size_t kMostInARecord = 250;
  record::CounterSamples run{.device = device};
  Nanoseconds end = 0;
  sampler.read([&](uint64_t timestamp, const record::CounterSample& sample) {
    // The first one covers all the time since the last stop.
    if (sample.duration <= 0 || sample.duration > 2 * interval_) return;
    const Nanoseconds start = cuda_.recorder.clock.since_epoch(timestamp);
    if (!run.samples.empty() && (start != end || run.samples.size() == kMostInARecord)) {
      cuda_.recorder.write(run);
      run.samples.clear();
    }
    if (run.samples.empty()) run.start = start;
    run.samples.push_back(sample);
    end = start + sample.duration;
  });
  if (!run.samples.empty()) cuda_.recorder.write(run);
}

// NVIDIA's libraries register exit handlers as they are first used, and free memory twice if they are called
// after those have run. So each function is used once before ours is registered, which then runs first.
void HardwareCounters::end_before_exit_handlers_of(PmSampler& sampler) {
  sampler.start();
  sampler.stop();
  sampler.read([](uint64_t, const record::CounterSample&) {});
  if (!exit_handler_.install([this] { end(); })) throw std::runtime_error("cannot register an exit handler");
}

void HardwareCounters::sample_on_request(uint32_t device) {
  PmSampler sampler(cupti_, device, interval_);
  end_before_exit_handlers_of(sampler);
  while (true) {
    change_to(State::kIdle);
    Held held(mutex_);
    changed_.wait(held, [&] { return ending_ || state_ == State::kRequested; });
    if (ending_) return;
    held.unlock();
    sampler.start();
    change_to(State::kSampling);
    held.lock();
    changed_.wait_for(held, period(), [&] { return ending_; });
    state_ = State::kBusy;
    held.unlock();
    sampler.stop();
    write_samples(sampler, device);
  }
}

void HardwareCounters::run(uint32_t device) {
  makes_own_calls = true;
  CUstreamCaptureMode relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  query(cuda_.driver.exchange_capture_mode, &relaxed);
  try {
    sample_on_request(device);
  } catch (const std::exception& error) {
    cuda_.recorder.warn(std::string("hardware counters are not sampled for the rest of this run: ") +
                        error.what());
  }
  change_to(State::kEnded);
}

}  // namespace ctrace::injection
