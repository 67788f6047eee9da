#include <map>
#include <utility>

#include "model/executable_editor.h"
#include "model/graph_editor.h"
#include "model/load_stages.h"
#include "recording/node_words.h"

namespace ctrace {
namespace {

record::NodeAdded counterpart(record::NodeAdded node, NodeId id, std::span<const int64_t> difference) {
  node.node = id;
  node.handle = {};
  for (Dependency& dependency : node.dependencies)
    dependency.node = node_of(graph_of(id), index_of(dependency.node));
  if (difference.empty()) return node;
  std::vector<uint64_t> words;
  append_words(node.stamp.origin, *node.params, words);
  for (size_t pair = 0; pair + 1 < difference.size(); pair += 2) {
    if (const auto at = static_cast<size_t>(difference[pair]); at < words.size())
      words[at] += static_cast<uint64_t>(difference[pair + 1]);
  }
  NodeParams params = *node.params;
  set_words(words, node.stamp.origin, params);
  node.params = share(std::move(params));
  return node;
}

class Replayer {
 public:
  explicit Replayer(Process& process)
      : process_(process), graphs_(process.built.graphs), executables_(process) {
    for (const Change& change : process.host.changes) {
      if (const auto* recaptured = std::get_if<record::Recaptured>(&change.record))
        captured_[recaptured->like];
    }
  }

  void replay(const Change& change) {
    if (const auto* updated = std::get_if<record::Updated>(&change.record)) follow_update(*updated, change);
    if (change.is_left_out) return;
    const bool known =
        std::visit([&](const auto& record) { return this->apply(record, change.moment); }, change.record);
    if (!known) process_.count(Counter::kUnmatchedIds);
  }

 private:
  // Notes the updates whose parameters are not known: those that are left out, and any that were evicted.
  void follow_update(const record::Updated& updated, const Change& change) {
    const auto found = process_.built.executables.find(updated.executable);
    if (updated.code != DriverResult{} || found == process_.built.executables.end()) return;
    Executable& executable = found->second;
    if (updated.earlier_updates > std::exchange(updates_[executable.id], updated.earlier_updates + 1)) {
      const auto& known = executable.updated_from;
      executable.unknown_updates.push_back(
          (known.empty() ? executable.created.sequence : known.back().first) + 1);
    }
    if (!change.is_left_out) return;
    executable.updated_from.emplace_back(change.moment.sequence, updated.graph);
    executable.unknown_updates.push_back(change.moment.sequence);
  }

  // Its executable may have been evicted.
  bool apply(const record::Updated& updated, const Moment& moment) {
    return executables_.apply(updated, moment) ||
           (process_.coverage.evicted_bytes != 0 && !process_.coverage.build_totals.empty());
  }

  bool apply(const record::Recaptured& recaptured, const Moment& moment) {
    const auto earlier = captured_.find(recaptured.like);
    if (earlier == captured_.end() || earlier->second.size() != recaptured.nodes) return false;
    std::unordered_map<uint64_t, std::span<const int64_t>> by_kind;
    auto difference = recaptured.differences.begin();
    for (uint32_t index = 0; const record::NodeAdded* like : earlier->second) {
      std::span<const int64_t>& words = by_kind[kind_of(*like->params)];
      if (difference != recaptured.differences.end() && difference->node == index)
        words = (difference++)->words;
      const record::NodeAdded added = counterpart(*like, node_of(recaptured.graph, index++), words);
      Moment made = moment;
      made.origin = added.stamp.origin;
      graphs_.apply(added, made);
    }
    return difference == recaptured.differences.end();
  }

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
    if (const auto named = captured_.find(graph_of(added.node)); named != captured_.end())
      named->second.push_back(&added);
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
  std::map<ExecutableId, uint64_t> updates_;                           // so far, recorded or not
  std::map<GraphId, std::vector<const record::NodeAdded*>> captured_;  // of the graphs that others are like
};

}  // namespace

void replay_changes(Process& process) {
  Replayer replayer(process);
  for (const Change& change : process.host.changes) replayer.replay(change);
  process.memory.allocations.index();
}

}  // namespace ctrace
