// --locate under the CUPTI engine, whose callbacks cannot launch one executable in place of another. The
// wrappers then serve twins alone.
#pragma once

#include "injection/wrappers/interception.h"
#include "injection/wrappers/twins.h"

namespace ctrace::injection {

class Locator final : public CallListener {
 public:
  // Throws if the wrappers were not preloaded.
  explicit Locator(CudaState& cuda);

  void start();
  void end() { twins_.report_progress(/*at_once=*/true); }

  void before(WrappedCall& call) override;
  void after(WrappedCall& call) override;

 private:
  CudaState& cuda_;
  const DriverApi api_;
  Twins twins_{api_, cuda_, /*times_nodes=*/false};
  Contexts contexts_{api_, twins_.most_marks()};
};

}  // namespace ctrace::injection
