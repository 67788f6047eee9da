// The order of the library's locks. A thread may take one only if every lock that it holds comes earlier in
// this list. Sanitized builds check that at every acquisition.
//
// The mutexes inside the file's Writer are taken under any of these but the last, and none under them.
#pragma once

#include <cstdint>
#include <mutex>

namespace ctrace::injection {

enum class Lock : uint8_t {
  kInstrumentedCopy,   // held while a copy is launched or updated, when CUPTI may call us back
  kVulkanCollection,   // held while devices are used behind the program's back
  kVulkanObjects,      // a device's modules, buffers and queues
  kVulkanSubmissions,  // a device's submissions in flight
  kGate,               // held while CUPTI's timing is switched, and so while it may call us back
  kRebuilds,
  kRebuild,
  kAllocations,
  kAnnotations,
  kWindows,
  kHistograms,
  kObjects,  // the light engine's table of graphs and nodes
  kReplayMarkers,
  kDefinitions,  // strings and kernel shapes, which are written before their ids are given out
  kLeaf,         // any plain table, and the log: nothing is taken under these
};

#ifdef CTRACE_CHECK_LOCK_ORDER
inline constexpr bool kChecksLockOrder = true;
#else
inline constexpr bool kChecksLockOrder = false;
#endif

// Aborts, naming both locks by their positions, if the order is broken.
void note_acquisition(Lock lock);
void note_release(Lock lock);

template <Lock Position, class Plain = std::mutex>
class Mutex {
 public:
  void lock() {
    if constexpr (kChecksLockOrder) note_acquisition(Position);
    plain_.lock();
  }
  void unlock() {
    plain_.unlock();
    if constexpr (kChecksLockOrder) note_release(Position);
  }
  void lock_shared() {
    if constexpr (kChecksLockOrder) note_acquisition(Position);
    plain_.lock_shared();
  }
  void unlock_shared() {
    plain_.unlock_shared();
    if constexpr (kChecksLockOrder) note_release(Position);
  }

 private:
  Plain plain_;
};

}  // namespace ctrace::injection
