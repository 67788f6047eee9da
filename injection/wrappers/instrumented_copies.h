// Creates the instrumented copy of each executable, keeps it up to date, and chooses the launches in which it
// runs: the sampled replays, or every replay with --locate.
#pragma once

#include "injection/cuda/state.h"
#include "injection/wrappers/instrumented_copy.h"

namespace ctrace::injection {

class InstrumentedCopies {
 public:
  struct Entry;

  // From before a launch until after it.
  struct Launch {
    std::shared_ptr<Entry> entry;
    std::unique_lock<Mutex<Lock::kInstrumentedCopy>> lock;  // held while the copy is launched
    CUstream stream = nullptr;
    std::shared_ptr<Sample> sample;
  };

  // Under CUPTI the copies do not time nodes, and are used only for --locate.
  InstrumentedCopies(const DriverApi& api, CudaState& cuda, bool times_nodes)
      : api_(api), cuda_(cuda), times_nodes_(times_nodes) {}

  // How many nodes and marker kernels fit in the copies' memory limit; 0 if no copies are needed.
  [[nodiscard]] size_t most_markers() const;
  // With --locate, begins to watch for replays that make no progress.
  void start();

  // May set the call's instrumented copy. `stream` is the id of the call's stream, which must not be
  // capturing. `may_sample` is false outside a window.
  Launch before_launch(WrappedCall& call, uint32_t stream, bool may_sample);
  // Afterwards `launch` has a sample only if the copy was launched.
  void after_launch(const WrappedCall& call, Launch& launch);

  // Around all other calls.
  void before(const WrappedCall& call);
  void after(const WrappedCall& call, const SharedContext& context);

  // Forgets the executables that were destroyed with the context.
  void end_context(const SharedContext& context);

  // Records where the GPU is in each copy. With `at_once`, includes replays that may still be progressing.
  void report_progress(bool at_once);

 private:
  using SharedEntry = std::shared_ptr<Entry>;

  SharedEntry find(CUgraphExec executable);
  void add(const WrappedCall& call, const SharedContext& context);
  void create_copy(Entry& entry, const WrappedCall& call, const SharedContext& context);
  void follow_update(Entry& entry, const WrappedCall& call);
  void remove(CUgraphExec executable);
  void release_unused_markers();
  void report(ReplayMarkers& markers, bool at_once);
  bool takes_sample(Entry& entry, bool is_in_order);
  void drop_if_unfit(Entry& entry, CUstream stream);
  void drop_copy(Entry& entry, const std::string& reason);
  void record(const record::InstrumentedCopyMade& made);
  [[nodiscard]] bool is_sample_due(const Entry& entry) const;
  [[nodiscard]] bool locates() const { return cuda_.output.options.locate != 0; }

  const DriverApi& api_;
  CudaState& cuda_;
  const bool times_nodes_;
  std::atomic<size_t> nodes_ = 0;  // in all copies, including marker kernels
  std::atomic<uint64_t> short_lived_ = 0;
  std::atomic<Nanoseconds> last_made_ = 0;
  std::atomic<uint64_t> records_ = 0;
  std::atomic<bool> has_user_objects_ = false;
  std::atomic<bool> has_faulted_ = false;

  Mutex<Lock::kLeaf> mutex_;
  std::unordered_map<CUgraphExec, SharedEntry> entries_;
  // Includes those of destroyed copies, whose words must not be reused while a replay may write them.
  std::vector<std::shared_ptr<ReplayMarkers>> markers_;
};

}  // namespace ctrace::injection
