#include <map>

#include "model/executable_editor.h"
#include "model/graph_editor.h"
#include "model/load_stages.h"

namespace ctrace {
namespace {

class Replayer {
 public:
  explicit Replayer(Process& process)
      : process_(process), graphs_(process.built.graphs), executables_(process) {}

  void replay(const Change& change) {
    const bool known =
        std::visit([&](const auto& record) { return this->apply(record, change.moment); }, change.record);
    if (!known) process_.count(Counter::kUnmatchedIds);
  }

 private:
  template <class Record>
  bool apply(const Record& record, const Moment& moment) {
    if constexpr (requires { graphs_.apply(record, moment); }) {
      return graphs_.apply(record, moment);
    } else if constexpr (requires { executables_.apply(record, moment); }) {
      return executables_.apply(record, moment);
    } else {
      return true;
    }
  }

  bool apply(const record::NodeParamsSet& set, const Moment& moment) {
    return set.executable == ExecutableId{} ? graphs_.apply(set, moment) : executables_.apply(set, moment);
  }

  bool apply(const record::NodeAdded& added, const Moment& moment) {
    if (std::holds_alternative<UnknownNode>(*added.params)) process_.count(Counter::kUnknownNodes);
    if (const auto* allocation = std::get_if<AllocationNode>(added.params.get())) {
      process_.memory.allocations.allocate({.kind = MemoryKind::kGraph,
                                            .address = allocation->address,
                                            .bytes = allocation->bytes,
                                            .node = added.node,
                                            .allocated = moment,
                                            .freed = {}});
    }
    return graphs_.apply(added, moment);
  }

  bool apply(const record::CaptureBegan& began, const Moment& moment) {
    graphs_.create(began.graph, moment);
    const auto [open, added] = open_captures_.try_emplace(stream_of(began.stream, moment.thread));
    if (!added) process_.built.captures[open->second].until = moment.sequence;
    open->second = process_.built.captures.size();
    process_.built.captures.push_back(
        {.began = moment, .ended = {}, .stream = began.stream, .graph = began.graph, .mode = began.mode});
    return true;
  }

  bool apply(const record::CaptureEnded& ended, const Moment& moment) {
    if (!closes_capture(ended.result)) return true;
    const auto open = open_captures_.extract(stream_of(ended.stream, moment.thread));
    if (!open) return ended.result != DriverResult{};
    process_.built.captures[open.mapped()].ended = moment;
    process_.built.captures[open.mapped()].until = moment.sequence;
    process_.built.captures[open.mapped()].result = ended.result;
    return true;
  }

  bool apply(const record::Allocated& made, const Moment& moment) {
    process_.memory.allocations.allocate({.kind = made.kind,
                                          .address = made.address,
                                          .bytes = made.bytes,
                                          .context = made.context,
                                          .allocated = moment,
                                          .freed = {}});
    return true;
  }

  bool apply(const record::Freed& freed, const Moment& moment) {
    process_.memory.allocations.free(freed, moment);
    return true;
  }

  bool apply(const record::ContextDestroyed& destroyed, const Moment& moment) {
    process_.memory.allocations.destroy_context(destroyed.context, moment);
    return true;
  }

  Process& process_;
  GraphEditor graphs_;
  ExecutableEditor executables_;
  std::map<Stream, size_t> open_captures_;
};

}  // namespace

void replay_changes(Process& process) {
  Replayer replayer(process);
  for (const Change& change : process.host.changes) replayer.replay(change);
  process.memory.allocations.index();
}

}  // namespace ctrace
