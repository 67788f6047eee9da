// Which graph allocations are held, so that a launch that the driver will refuse is known beforehand.
#pragma once

#include <unordered_set>

#include "injection/cuda/live_graphs.h"

namespace ctrace::injection {

class GraphMemory {
 public:
  // Applies a launch's allocations and frees at its entry, where a racing launch will see them. False, with
  // nothing changed, if it would allocate what is still held or free what is not.
  bool begin_launch(const LiveExecutable& executable);
  // Takes them back, after the launch has failed for another reason.
  void undo_launch(const LiveExecutable& executable);

  void note_free(Address address);

 private:
  void change(const std::vector<Address>& gained, const std::vector<Address>& lost);

  Mutex<Lock::kLeaf> mutex_;
  std::unordered_set<Address> held_;
};

}  // namespace ctrace::injection
