// The instrumented copy of an executable: the same graph plus marker kernels. It does the same work, and is
// launched in place of the executable.
//
// The copy is never launched unless it has received every update that the program made to the executable.
#pragma once

#include <optional>

#include "injection/wrappers/instrumented_graph.h"
#include "injection/wrappers/replay_markers.h"

namespace ctrace::injection {

// Hold its entry's mutex, and OwnCalls, to use any member except `markers`.
class InstrumentedCopy {
 public:
  // Throws CannotInstrument.
  InstrumentedCopy(const DriverApi& api, const Ids& ids, SharedContext context,
                   std::shared_ptr<ReplayMarkers> its_markers, std::unique_ptr<InstrumentedGraph> graph,
                   uint64_t flags);
  ~InstrumentedCopy();
  InstrumentedCopy(const InstrumentedCopy&) = delete;
  InstrumentedCopy& operator=(const InstrumentedCopy&) = delete;

  const std::shared_ptr<ReplayMarkers> markers;

  // Null if the copy has missed an update.
  [[nodiscard]] CUgraphExec handle() const { return is_stale_ || context_->has_ended ? nullptr : handle_; }

  // These repeat on the copy a call that succeeded on the program's executable. They throw CannotInstrument.
  void follow_update(const WrappedCall& call);
  void follow_node_update(const WrappedCall& call);
  // Leaves the copy stale until the next whole-graph update is applied.
  void skip_update() { is_stale_ = was_updated_ = true; }

 private:
  void add_markers_to(InstrumentedGraph& graph, uint32_t parent = GraphShape::kNone) const;
  void refuse_unsure_pairing() const;

  const DriverApi& api_;
  const Ids& ids_;
  SharedContext context_;
  // Kept because the driver identifies an executable's nodes by the nodes it was instantiated from.
  std::unique_ptr<InstrumentedGraph> graph_;
  CUgraphExec handle_ = nullptr;
  bool is_stale_ = false;
  bool was_updated_ = false;
  bool has_node_updates_ = false;
  bool was_child_updated_ = false;
  bool has_nested_updates_ = false;
  std::vector<bool> is_confirmed_;  // by position: the driver agrees which node is its copy
};

}  // namespace ctrace::injection
