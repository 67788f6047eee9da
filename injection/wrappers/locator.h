// --locate under the CUPTI engine, whose callbacks cannot launch one executable in place of another. The
// wrappers are then used only for instrumented copies.
#pragma once

#include "injection/wrappers/instrumented_copies.h"
#include "injection/wrappers/interception.h"

namespace ctrace::injection {

class Locator final : public CallListener {
 public:
  // Throws if the wrappers were not preloaded.
  Locator(CudaState& cuda, const Driver& driver);

  void start();
  void end() { copies_.report_progress(/*at_once=*/true); }

  void before(WrappedCall& call) override;
  void after(WrappedCall& call) override;

 private:
  CudaState& cuda_;
  const DriverApi api_;
  InstrumentedCopies copies_{api_, cuda_, /*times_nodes=*/false};
  Contexts contexts_{api_, copies_.most_markers()};
};

}  // namespace ctrace::injection
