#include "injection/graph_memory.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "injection/guest.h"

namespace ctrace::injection {
namespace {

struct HeldMemory {
  std::mutex mutex;
  std::unordered_set<Address> addresses;

  void change(const std::vector<Address>& gained, const std::vector<Address>& lost) {
    for (const Address address : lost) addresses.erase(address);
    addresses.insert(gained.begin(), gained.end());
  }
};

}  // namespace

bool begin_launch_memory(const LiveExecutable& executable) {
  if (executable.leaves_allocated.empty() && executable.frees.empty()) return true;
  auto& held = immortal<HeldMemory>();
  const std::scoped_lock lock(held.mutex);
  const auto is_held = [&](Address address) { return held.addresses.contains(address); };
  if (!executable.auto_free && std::ranges::any_of(executable.leaves_allocated, is_held)) return false;
  if (!std::ranges::all_of(executable.frees, is_held)) return false;
  held.change(executable.leaves_allocated, executable.frees);
  return true;
}

void undo_launch_memory(const LiveExecutable& executable) {
  auto& held = immortal<HeldMemory>();
  const std::scoped_lock lock(held.mutex);
  held.change(executable.frees, executable.auto_free ? std::vector<Address>() : executable.leaves_allocated);
}

void note_free(Address address) {
  auto& held = immortal<HeldMemory>();
  const std::scoped_lock lock(held.mutex);
  held.addresses.erase(address);
}

}  // namespace ctrace::injection
