#include "injection/cuda/sample_schedule.h"

#include "injection/host/threads.h"

namespace ctrace::injection {
namespace {

// A sample slows the step that it falls in, and a server with many executables always has one due. So after
// warm-up, samples come in runs, as of the graphs of one step, with 400 launches to each between them. Like
// the rest, this goes by counts alone: the launching thread's.
class SampleBudget {
 public:
  bool grants(bool due, bool is_first) {
    constexpr uint64_t kWarmUp = 10'000;
    constexpr uint64_t kLaunchesForASample = 400;
    constexpr uint64_t kLongestRun = 64;
    // Under CUPTI a sample's flush takes longer with each launch so far, so the gaps grow too.
    constexpr uint64_t kLaunchesForOneMore = 64;
    const uint64_t launch = launches_++;
    if (!due || is_first || launch < kWarmUp) return due;

    if (launch >= next_run_) {
      run_began_ = launch;
      next_run_ = launch + (launch / kLaunchesForOneMore);
    }
    if (launch != run_began_ && (launch != run_goes_on_ || launch - run_began_ >= kLongestRun)) return false;
    next_run_ += kLaunchesForASample;
    run_goes_on_ = launch + 1;
    return true;
  }

 private:
  uint64_t launches_ = 0;
  uint64_t run_began_ = 0;
  uint64_t run_goes_on_ = 0;
  uint64_t next_run_ = 0;
};

}  // namespace

uint64_t next_sample(uint64_t sampled, uint64_t every) {
  if (every != 0) return ((sampled / every) + 1) * every;
  constexpr uint64_t kFirstGap = 8;
  constexpr uint64_t kLongestGap = 1000;
  uint64_t next = 0;
  for (uint64_t gap = kFirstGap; gap < kLongestGap; gap *= 4) {
    next += gap;
    if (next > sampled) return next;
  }
  return next + ((((sampled - next) / kLongestGap) + 1) * kLongestGap);
}

bool grants_sample(bool due, bool is_first) { return per_thread<SampleBudget>().grants(due, is_first); }

}  // namespace ctrace::injection
