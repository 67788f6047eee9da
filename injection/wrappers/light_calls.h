// Takes each wrapped call to its handler, with the ids and announcements that CUPTI would have given.
#pragma once

#include "injection/cuda/calls/thread_calls.h"
#include "injection/wrappers/instrumented_copies.h"
#include "injection/wrappers/interception.h"
#include "injection/wrappers/objects.h"
#include "injection/wrappers/replay_timer.h"

namespace ctrace::injection {

class LightCalls final : public CallListener {
 public:
  LightCalls(const DriverApi& api, CudaState& cuda, Objects& objects, ReplayTimer& timer,
             InstrumentedCopies& copies)
      : api_(api),
        cuda_(cuda),
        objects_(objects),
        timer_(timer),
        copies_(copies),
        contexts_(api, copies.most_markers()) {}

  // Begins to listen to the wrappers, and to the driver's log.
  void start();

  void before(WrappedCall& call) override;
  void after(WrappedCall& call) override;

 private:
  struct Thread;

  void before_launch(Thread& thread, WrappedCall& call, const DriverCall& handled);
  void announce(Thread& thread, const WrappedCall& call, const KnownCall& known);
  void notice_unseen_objects(const Thread& thread, const WrappedCall& call);

  const DriverApi& api_;
  CudaState& cuda_;
  Objects& objects_;
  ReplayTimer& timer_;
  InstrumentedCopies& copies_;
  Contexts contexts_;
  std::array<KnownCall, kWrappedNames.size()> known_;
  std::array<bool, kWrappedNames.size()> is_heard_{};
  std::atomic<bool> has_said_it_is_late_ = false;
  alignas(64) std::atomic<uint64_t> last_correlation_ = 0;
};

}  // namespace ctrace::injection
