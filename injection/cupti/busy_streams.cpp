#include "injection/cupti/busy_streams.h"

#include <algorithm>

namespace ctrace::injection {

void BusyStreams::launch(Address stream) { busy_[stream] = before_[stream][stream] = ++launches_; }

void BusyStreams::record_event(Address event, Address stream) {
  const auto known = before_.find(stream);
  if (known == before_.end()) {
    before_.erase(event);
  } else {
    before_[event] = known->second;
  }
}

void BusyStreams::await_event(Address event, Address stream) {
  const auto known = before_.find(event);
  if (known == before_.end()) return;
  for (const auto& [other, launch] : known->second)
    before_[stream][other] = std::max(before_[stream][other], launch);
}

void BusyStreams::wait(std::optional<Address> stream) {
  std::erase_if(busy_,
                [&](const auto& busy) { return !stream || before_[*stream][busy.first] >= busy.second; });
  if (busy_.empty()) before_.clear();
}

}  // namespace ctrace::injection
