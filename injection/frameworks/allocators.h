// Tracks the blocks that PyTorch's and CuPy's caching allocators give out and take back, of which CUDA
// knows nothing.
#pragma once

#include <atomic>
#include <memory>

#include "injection/origins/python_layout.h"
#include "recording/enumerations.h"

namespace ctrace::injection {

struct PythonApi;

// It is called under the allocator's own lock or the GIL.
class BlockListener {
 public:
  virtual void begin(Allocator allocator) = 0;
  virtual void allocate(Allocator allocator, Address address, uint64_t bytes) = 0;
  virtual void release(Allocator allocator, Address address, uint64_t bytes) = 0;

 protected:
  ~BlockListener() = default;
};

// A process has one, which is never destroyed once it has started.
class Allocators {
 public:
  explicit Allocators(BlockListener& listener);
  ~Allocators();
  Allocators(const Allocators&) = delete;
  Allocators& operator=(const Allocators&) = delete;

  // `python` may be null.
  void start(const PythonLayout* python);
  // A framework can be loaded after CUDA has started. Call the first, from any thread, when it may have been,
  // and the second now and then, outside any callback.
  void expect_new_framework();
  void attach_new_framework();

 private:
  static void on_pytorch_block(void* address, int64_t bytes, size_t allocated, size_t reserved,
                               uint16_t device);
  template <bool IsAllocation>
  static void* on_cupy_block(void* self, void* arguments, void* keywords);
  static int attach_cupy(void* unused);

  BlockListener& listener_;
  const PythonLayout* python_ = nullptr;
  std::unique_ptr<const PythonApi> api_;
  std::atomic<bool> may_have_pytorch_ = true;
  std::atomic<bool> has_asked_for_cupy_ = false;
  decltype(&on_pytorch_block) report_ = nullptr;
};

}  // namespace ctrace::injection
