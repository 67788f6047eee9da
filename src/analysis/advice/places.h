// The line of the program at which a piece of advice points.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/process.h"

namespace ctrace {

class WeightedOrigins {
 public:
  void add(OriginId origin, double weight) {
    if (origin != OriginId{}) weights_[origin] += weight;
  }

  struct Place {
    std::optional<Frame> frame;
    std::string extent;  // "the work spans lines 50 to 52", unless one line launches it all
  };
  // The deepest call that most of the weight passes through, outside a model's forward().
  [[nodiscard]] Place around(const Process& process) const;
  // The line with the most weight.
  [[nodiscard]] std::optional<Frame> heaviest(const Process& process) const;

 private:
  std::map<OriginId, double> weights_;
};

// " at model.py:41 in step", or empty
std::string at_origin(const Process& process, OriginId origin);

}  // namespace ctrace
