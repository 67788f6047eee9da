// Turns CUPTI's activity buffers into records of GPU work.
#pragma once

#include <atomic>
#include <vector>

#include "injection/cuda/state.h"
#include "injection/cupti/ids.h"

namespace ctrace::injection {

// A process has one, and it must outlive all of CUPTI's callbacks.
class Activity {
 public:
  Activity(const Cupti& cupti, CuptiIds& ids, CudaState& cuda) : cupti_(cupti), ids_(ids), cuda_(cuda) {}

  // Enables the timing of kernels, copies and memsets. Throws if CUPTI refuses.
  void start();
  // Undoes as much of that as was done. Records that are under way still arrive.
  void stop();
  // For a process that may see more than one GPU, before it instantiates a graph.
  void time_peer_copies();

  [[nodiscard]] uint64_t records_delivered() const { return delivered_; }

 private:
  class BufferDecoder;

  uint8_t* spare_buffer();
  void take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t used);
  void recycle(uint8_t* buffer, size_t used);

  const Cupti& cupti_;
  CuptiIds& ids_;
  CudaState& cuda_;
  std::vector<CUpti_ActivityKind> enabled_;
  std::atomic<uint64_t> delivered_ = 0;
  std::atomic<uint32_t> last_device_ = 0;
  // Buffers are asked for on the program's threads, so they are kept ready and zeroed.
  Mutex<Lock::kLeaf> spare_mutex_;
  std::vector<uint8_t*> spare_;
};

}  // namespace ctrace::injection
