// The program's allocations. Some programs make them at every step, so their records are evictable until a
// node refers to the memory.
#pragma once

#include <atomic>
#include <map>

#include "injection/output/recorder.h"
#include "recording/memory_records.h"
#include "recording/node_params.h"

namespace ctrace::injection {

class LiveAllocations {
 public:
  explicit LiveAllocations(Recorder& recorder) : recorder_(recorder) {}

  void add(const record::Allocated& allocated);
  // Permanently records the allocations that the node may point into.
  void note_node(const NodeParams& params);
  // Whether an allocation begins there that no node has referred to.
  bool is_unreferenced(Address address);
  // Unless the address has been given out again since that sequence number.
  void remove(Address address, uint64_t sequence);

 private:
  struct Entry {
    record::Allocated allocated;
    ThreadId thread;
  };
  using Entries = std::map<Address, Entry>;

  void erase(Entries::iterator entry);

  Recorder& recorder_;
  std::atomic<bool> any_ = false;
  Mutex<Lock::kAllocations> mutex_;
  Entries unreferenced_;
  std::vector<uint64_t> words_;
};

}  // namespace ctrace::injection
