#include "injection/wrappers/locator.h"

#include <stdexcept>
#include <utility>

#include "injection/host/threads.h"

namespace ctrace::injection {

Locator::Locator(CudaState& cuda, const Driver& driver) : cuda_(cuda), api_(driver) {
  if (!has_wrappers()) throw std::runtime_error("cupti-trace was loaded too late: " + preload_advice());
}

void Locator::start() {
  copies_.start();
  listen_to_calls(*this);
}

void Locator::before(WrappedCall& call) {
  if (call.is(Role::kDestroysContext) || call.is(Role::kEndsPrimaryContext)) return;
  contexts_.current();
  copies_.before(call);
  if (!call.is(Role::kLaunches)) return;
  std::optional<uint32_t> stream;
  if (const OwnCalls own(api_); cuda_.graphs.find_executable(call.argument<CUgraphExec>(0)))
    stream = api_.id_if_not_capturing(call.resolve(call.argument<CUstream>(1)));
  if (stream)
    per_thread<InstrumentedCopies::Launch>() = copies_.before_launch(call, *stream, /*may_sample=*/false);
}

void Locator::after(WrappedCall& call) {
  if (call.is(Role::kLaunches)) {
    InstrumentedCopies::Launch launch = std::exchange(per_thread<InstrumentedCopies::Launch>(), {});
    copies_.after_launch(call, launch);
  }
  for (const SharedContext& ended : contexts_.follow(call)) copies_.end_context(ended);
  copies_.after(call, call.is(Role::kInstantiates) ? contexts_.current() : nullptr);
  if (!call.succeeded() && is_failure(call.result)) cuda_.recorder.sync();
}

}  // namespace ctrace::injection
