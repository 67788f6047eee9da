#include "injection/cuda/graph_memory.h"

#include <algorithm>

namespace ctrace::injection {

void GraphMemory::change(const std::vector<Address>& gained, const std::vector<Address>& lost) {
  for (const Address address : lost) held_.erase(address);
  held_.insert(gained.begin(), gained.end());
}

bool GraphMemory::begin_launch(const LiveExecutable& executable) {
  if (executable.leaves_allocated.empty() && executable.frees.empty()) return true;
  const std::scoped_lock lock(mutex_);
  const auto is_held = [&](Address address) { return held_.contains(address); };
  if (!executable.auto_free && std::ranges::any_of(executable.leaves_allocated, is_held)) return false;
  if (!std::ranges::all_of(executable.frees, is_held)) return false;
  change(executable.leaves_allocated, executable.frees);
  return true;
}

void GraphMemory::undo_launch(const LiveExecutable& executable) {
  const std::scoped_lock lock(mutex_);
  change(executable.frees, executable.auto_free ? std::vector<Address>() : executable.leaves_allocated);
}

void GraphMemory::note_free(Address address) {
  const std::scoped_lock lock(mutex_);
  held_.erase(address);
}

}  // namespace ctrace::injection
