// Gives executables their twins, keeps those up to date, and chooses the launches in which they run: the
// samples, or with --locate all.
#pragma once

#include "injection/cuda/state.h"
#include "injection/wrappers/twin.h"

namespace ctrace::injection {

class Twins {
 public:
  struct Entry;

  // From before a launch until after it.
  struct Launch {
    std::shared_ptr<Entry> entry;
    std::unique_lock<Mutex<Lock::kTwin>> lock;  // held while the twin is launched
    CUstream stream = nullptr;
    std::shared_ptr<Sample> sample;
  };

  // Under CUPTI they do not time nodes, and are there for --locate alone.
  Twins(const DriverApi& api, CudaState& cuda, bool times_nodes)
      : api_(api), cuda_(cuda), times_nodes_(times_nodes) {}

  // How many nodes and marks fit into the memory that twins may take; 0 if none is wanted.
  [[nodiscard]] size_t most_marks() const;
  // With --locate, begins to watch for replays that stand still.
  void start();

  // May set the call's twin. `stream` is the id of its stream, which must not be capturing. `may_sample` is
  // false outside a window.
  Launch before_launch(WrappedCall& call, uint32_t stream, bool may_sample);
  // Afterwards it has a sample only if the twin was launched.
  void after_launch(const WrappedCall& call, Launch& launch);

  // Around all other calls.
  void before(const WrappedCall& call);
  void after(const WrappedCall& call, const SharedContext& context);

  // Its executables have gone with it.
  void end_context(const SharedContext& context);

  // Records where the GPU is in each twin: if `at_once`, also in those that may still be moving.
  void report_progress(bool at_once);

 private:
  using SharedEntry = std::shared_ptr<Entry>;

  SharedEntry find(CUgraphExec executable);
  void add(const WrappedCall& call, const SharedContext& context);
  void make_twin(Entry& entry, const WrappedCall& call, const SharedContext& context);
  void follow_update(Entry& entry, const WrappedCall& call);
  void remove(CUgraphExec executable);
  void release_unused_marks();
  void report(ReplayMarks& marks, bool at_once);
  bool takes_sample(Entry& entry, bool is_in_order);
  void drop_if_unfit(Entry& entry, CUstream stream);
  void drop_twin(Entry& entry, const std::string& reason);
  void record(const record::TwinMade& made);
  [[nodiscard]] bool is_sample_due(const Entry& entry) const;
  [[nodiscard]] bool locates() const { return cuda_.output.options.locate != 0; }

  const DriverApi& api_;
  CudaState& cuda_;
  const bool times_nodes_;
  std::atomic<size_t> nodes_ = 0;  // in all twins, with their marks
  std::atomic<uint64_t> short_lived_ = 0;
  std::atomic<Nanoseconds> last_made_ = 0;
  std::atomic<uint64_t> records_ = 0;
  std::atomic<bool> has_user_objects_ = false;
  std::atomic<bool> has_faulted_ = false;

  Mutex<Lock::kLeaf> mutex_;
  std::unordered_map<CUgraphExec, SharedEntry> entries_;
  // Also those of destroyed twins, whose words must not be used again while a replay may write them.
  std::vector<std::shared_ptr<ReplayMarks>> marks_;
};

}  // namespace ctrace::injection
