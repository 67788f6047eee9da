// An executable's twin: the same graph with marks, which is launched in its place and does the same work.
//
// It is never launched unless it has followed all that the program has done to the executable.
#pragma once

#include <optional>

#include "injection/wrappers/marked_graph.h"
#include "injection/wrappers/replay_marks.h"

namespace ctrace::injection {

// Hold its mutex, and OwnCalls, for all but `marks`.
class Twin {
 public:
  // Throws NoTwin.
  Twin(const DriverApi& api, const Ids& ids, SharedContext context, std::shared_ptr<ReplayMarks> its_marks,
       std::unique_ptr<MarkedGraph> graph, uint64_t flags);
  ~Twin();
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;

  const std::shared_ptr<ReplayMarks> marks;

  // Null if it has missed an update.
  [[nodiscard]] CUgraphExec handle() const { return is_stale_ || context_->has_ended ? nullptr : handle_; }

  // These take a call that has succeeded on the program's executable, and throw NoTwin.
  void follow_update(const WrappedCall& call);
  void follow_node_update(const WrappedCall& call);
  // Until the next whole update is followed.
  void skip_update() { is_stale_ = was_updated_ = true; }

 private:
  void mark(MarkedGraph& graph, uint32_t parent = GraphShape::kNone) const;
  void refuse_unsure_pairing() const;

  const DriverApi& api_;
  const Ids& ids_;
  SharedContext context_;
  std::unique_ptr<MarkedGraph>
      graph_;  // the driver knows an executable's nodes by those that it was made from
  CUgraphExec handle_ = nullptr;
  bool is_stale_ = false;
  bool was_updated_ = false;
  bool has_node_updates_ = false;
  bool was_child_updated_ = false;
  bool has_nested_updates_ = false;
  std::vector<bool> is_confirmed_;  // by position: the driver agrees which node is its copy
};

}  // namespace ctrace::injection
