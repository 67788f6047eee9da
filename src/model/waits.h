// What the program's own synchronisations prove about when its launches were over.
#pragma once

#include <map>
#include <vector>

#include "model/process.h"

namespace ctrace {

class Waits {
 public:
  explicit Waits(const Process& process);

  // When the first successful wait that covered the launch returned, or kNever.
  [[nodiscard]] Nanoseconds over_by(const Launch& launch) const;
  // The same for any call that put work into a stream.
  [[nodiscard]] Nanoseconds over_by(const Call& call) const;

 private:
  const Process& process_;
  std::map<Stream, std::vector<const Call*>>
      calls_;  // a thread's device-wide waits are under the null stream
};

}  // namespace ctrace
