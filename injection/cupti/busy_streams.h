// The streams that have a graph launch for which the program has not waited, directly or through events.
#pragma once

#include <map>
#include <optional>

#include "recording/values.h"

namespace ctrace::injection {

class BusyStreams {
 public:
  [[nodiscard]] bool any() const { return !busy_.empty(); }

  void launch(Address stream);
  void record_event(Address event, Address stream);
  void await_event(Address event, Address stream);
  // The host has waited for one stream or, with none, for what may be all.
  void wait(std::optional<Address> stream);

 private:
  using Launches = std::map<Address, uint64_t>;  // the number of a launch in each stream

  uint64_t launches_ = 0;
  Launches busy_;
  std::map<Address, Launches> before_;  // by stream or event: the last launches that it comes after
};

}  // namespace ctrace::injection
