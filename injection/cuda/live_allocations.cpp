#include "injection/cuda/live_allocations.h"

#include <array>

#include "injection/host/threads.h"
#include "recording/node_words.h"

namespace ctrace::injection {

void LiveAllocations::erase(Entries::iterator entry) {
  unreferenced_.erase(entry);
  any_.store(!unreferenced_.empty(), std::memory_order_relaxed);
}

void LiveAllocations::add(const record::Allocated& allocated) {
  const std::scoped_lock lock(mutex_);
  // What lay there has gone with its context.
  const auto next =
      unreferenced_.erase(unreferenced_.lower_bound(allocated.address),
                          unreferenced_.lower_bound(Address{number(allocated.address) + allocated.bytes}));
  unreferenced_.insert_or_assign(next, allocated.address,
                                 Entry{.allocated = allocated, .thread = ThreadId{this_thread_id()}});
  any_.store(true, std::memory_order_relaxed);
}

void LiveAllocations::note_node(const NodeParams& params) {
  if (!any_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(mutex_);
  words_.clear();
  append_words({}, params, words_);
  for (const uint64_t word : words_) {
    if (unreferenced_.empty() || word < number(unreferenced_.begin()->first)) continue;
    const auto entry = std::prev(unreferenced_.upper_bound(Address{word}));
    const auto& [allocated, thread] = entry->second;
    if (word - number(allocated.address) >= allocated.bytes) continue;
    recorder_.write_for(thread, std::array{RecordRef(allocated)});
    erase(entry);
  }
}

bool LiveAllocations::is_unreferenced(Address address) {
  const std::scoped_lock lock(mutex_);
  return unreferenced_.contains(address);
}

void LiveAllocations::remove(Address address, uint64_t sequence) {
  const std::scoped_lock lock(mutex_);
  const auto entry = unreferenced_.find(address);
  if (entry != unreferenced_.end() && entry->second.allocated.stamp.sequence < sequence) erase(entry);
}

}  // namespace ctrace::injection
