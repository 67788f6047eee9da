// Finds the call stacks at which a program keeps capturing graphs that replace earlier ones, and makes those
// cheap to record. Such a graph's records are a Rebuild, and evictable. If it only updates an executable and
// is like an earlier one, a single Recaptured record stands for its nodes.
//
// A rebuild is kept permanently and in full as soon as anything else may depend on it: when a call fails,
// when any other graph building is recorded, when it stays in use for long, and at exit.
#pragma once

#include <atomic>
#include <list>
#include <unordered_map>

#include "injection/cuda/capture_baseline.h"
#include "injection/cuda/live_graphs.h"
#include "injection/cuda/rebuild.h"

namespace ctrace::injection {

// Each function that returns a rebuild returns the one that the call's records belong to, or null.
class Rebuilds {
 public:
  explicit Rebuilds(Recorder& recorder) : recorder_(recorder) {}

  // `stack` tells call stacks apart.
  SharedRebuild begin_capture(const record::CaptureBegan& began, uint64_t stack);
  // These two after success.
  SharedRebuild instantiate(LiveExecutable& executable, GraphId graph, const record::Stamp& stamp);
  SharedRebuild update(LiveExecutable& executable, GraphId graph, const record::Stamp& stamp);
  SharedRebuild upload(ExecutableId executable);
  SharedRebuild destroy(GraphId graph);
  SharedRebuild destroy(ExecutableId executable);

  // Keeps all that are in use.
  void keep_all() {
    if (any_unkept_.load(std::memory_order_relaxed)) keep_those_in_use();
  }
  // Call once a period: writes anew what the size limit must not drop.
  void renew();
  void end();

 private:
  struct Baseline {
    CaptureBaseline nodes;
    SharedRebuild rebuild;  // until a Recaptured record names it
  };
  struct Site {
    uint64_t replaced = 0;          // how often an executable of its graphs has been updated or destroyed
    bool repeats = false;           // whether the last graph was like a baseline
    std::list<Baseline> baselines;  // the most recently used first
    std::atomic<uint64_t> launches = 0;
    record::BuildTotals totals;
    ThreadId thread{};  // of the last build
    double totals_written_at = -1;

    [[nodiscard]] bool rebuilds() const;
  };
  // A rebuild that something alive is made of.
  struct Use {
    SharedRebuild rebuild;
    std::optional<double> seen_at{};  // the share of the size limit written, when renew() first saw it
  };
  struct CapturedGraph {
    Site* site;
    record::Stamp began;
    ThreadId thread;
    Use use;
    bool was_used = false;
  };
  struct CapturedExecutable {
    Site* site = nullptr;
    Use made;
    Use updated;
  };

  void keep_those_in_use();
  void for_each_use(const std::function<void(Use&)>& visit);
  CapturedGraph* make_ready(GraphId id, const record::Stamp& stamp);
  bool keep_baseline(Baseline& baseline);
  void write_nodes(Site& site, const SharedRebuild& rebuild, OriginId began);

  Recorder& recorder_;
  std::atomic<bool> any_unkept_ = false;
  Mutex<Lock::kRebuilds> mutex_;
  std::unordered_map<uint64_t, Site> sites_;
  std::unordered_map<GraphId, CapturedGraph> graphs_;
  std::unordered_map<ExecutableId, CapturedExecutable> executables_;
  size_t baseline_nodes_ = 0;
  uint64_t kept_baseline_nodes_ = 0;
};

}  // namespace ctrace::injection
