// What we keep in each of the program's contexts.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "injection/output/output.h"
#include "injection/wrappers/driver_api.h"
#include "injection/wrappers/wrapped_call.h"

namespace ctrace::injection {

// Host memory that marker kernels write to. It is our own mapping, so it stays readable after a fault. It is
// never unmapped, since the driver may go on taking its addresses for pinned ones.
class MarkerMemory {
 public:
  explicit MarkerMemory(size_t words);

  [[nodiscard]] std::span<uint64_t> words() const { return words_; }
  // The position of so many words, all 0.
  std::optional<size_t> take(size_t count);
  void give_back(size_t first) noexcept;

 private:
  std::span<uint64_t> words_;
  Mutex<Lock::kLeaf> mutex_;
  std::map<size_t, size_t> taken_;  // the first word of each part, and its length
};

struct Context {
  CUcontext handle = nullptr;
  CUdevice device = 0;
  uint32_t number = 0;
  bool is_primary = true;
  bool is_green = false;
  std::atomic<bool> has_ended = false;

  // Null, with the reason, if this context cannot have instrumented copies.
  std::shared_ptr<MarkerMemory> markers;
  std::string why_no_markers;
  CUdeviceptr markers_on_device = 0;
  CUfunction write_time = nullptr;
  CUfunction count_replay = nullptr;

  std::once_flag prepared;
};
using SharedContext = std::shared_ptr<Context>;

class Contexts {
 public:
  // Without `most_markers`, no kernel is loaded.
  Contexts(const DriverApi& api, size_t most_markers) : api_(api), most_markers_(most_markers) {}

  // Call before each of the program's calls. Loading a kernel waits for those that run, so ours are loaded
  // before a context's first. Null without a current context; valid until the thread's next call of this.
  const SharedContext& current();
  // Null if no call has been made in it.
  SharedContext find(CUcontext handle);
  // After a call. Returns those that it has ended.
  std::vector<SharedContext> follow(const WrappedCall& call);

 private:
  void prepare(Context& context) const;

  const DriverApi& api_;
  size_t most_markers_;
  Mutex<Lock::kLeaf> mutex_;
  std::map<CUcontext, SharedContext> live_;
  std::set<CUcontext> created_;       // by the program, and so not primary
  std::map<Word, CUcontext> greens_;  // by the green context that each stands for
  uint32_t last_number_ = 0;
};

}  // namespace ctrace::injection
