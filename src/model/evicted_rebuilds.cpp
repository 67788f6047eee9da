// The records of graphs that a program keeps rebuilding are evictable, so the size limit can cut through one.
#include <algorithm>
#include <set>

#include "model/load_stages.h"
#include "model/overloaded.h"

namespace ctrace {
namespace {

// Takes the changes in order.
class Survivors {
 public:
  bool refers_to_the_evicted(const Change& change) {
    const auto lacks_graph = [&](GraphId graph) { return change.is_evictable && !graphs_.contains(graph); };
    const auto is_success = [](const auto& attempt) { return attempt.code == DriverResult{}; };
    return std::visit(
        Overloaded{
            [&](const record::CaptureBegan& began) {
              graphs_.insert(began.graph);
              open_.insert(stream_of(began.stream, change.moment.thread));
              return false;
            },
            [&](const record::CaptureEnded& ended) {
              return open_.erase(stream_of(ended.stream, change.moment.thread)) == 0 && change.is_evictable;
            },
            [&](const record::NodeAdded& added) { return lacks_graph(graph_of(added.node)); },
            [&](const record::Recaptured& recaptured) { return lacks_graph(recaptured.graph); },
            [&](const record::GraphDestroyed& destroyed) { return lacks_graph(destroyed.graph); },
            [&](const record::Instantiated& made) {
              if (lacks_graph(made.graph)) return true;
              executables_.insert(made.executable);
              return false;
            },
            [&](const record::Updated& updated) { return is_success(updated) && lacks_graph(updated.graph); },
            [&](const record::Uploaded& uploaded) { return !has(uploaded.executable); },
            [&](const record::ExecutableDestroyed& destroyed) { return !has(destroyed.executable); },
            [](const auto&) { return false; }},
        change.record);
  }

  [[nodiscard]] bool has(ExecutableId executable) const { return executables_.contains(executable); }

 private:
  std::unordered_set<GraphId> graphs_;  // captured ones
  std::unordered_set<ExecutableId> executables_;
  std::set<Stream> open_;
};

}  // namespace

void drop_parts_of_evicted_rebuilds(Process& process) {
  if (process.coverage.build_totals.empty()) return;
  Survivors survivors;
  std::deque<Change> changes;
  for (; !process.host.changes.empty(); process.host.changes.pop_front()) {
    Change& change = process.host.changes.front();
    if (!survivors.refers_to_the_evicted(change)) changes.push_back(std::move(change));
  }
  process.host.changes = std::move(changes);
  std::erase_if(process.device.launches, [&](const Launch& launch) {
    return launch.succeeded() && !survivors.has(launch.executable);
  });
}

}  // namespace ctrace
