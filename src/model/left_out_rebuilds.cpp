// A Recaptured record takes a few bytes, but its nodes can take a megabyte. So only some are expanded: all in
// a short run, and otherwise those that reports and findings need most.
#include <algorithm>
#include <map>
#include <ranges>

#include "model/load_stages.h"
#include "model/overloaded.h"

namespace ctrace {
namespace {

constexpr size_t kLastOfAnExecutable = 4;

enum class Need : uint8_t { kNone, kWasSampled, kMayUseFreedMemory, kIsAmongTheLast, kHasNoUpdate };

struct Candidate {
  Rebuild rebuild;
  std::vector<Change*> changes{};
  Need need = Need::kNone;
  bool is_written_in_full = false;
};

class Candidates {
 public:
  explicit Candidates(Process& process) {
    for (Change& change : process.host.changes) {
      if (const auto* recaptured = std::get_if<record::Recaptured>(&change.record))
        by_graph_[recaptured->graph].rebuild = {
            .graph = recaptured->graph, .nodes = recaptured->nodes, .began = {}, .updated = {}};
    }
    if (by_graph_.empty()) return;
    for (Change& change : process.host.changes) take(change);
    for (const auto& released : process.evidence.all<record::BlockReleased>())
      frees_.push_back(released.stamp.sequence);
    std::ranges::sort(frees_);
    rate(process);
  }

  std::map<GraphId, Candidate>& all() { return by_graph_; }

 private:
  Candidate* find(GraphId graph) {
    const auto found = by_graph_.find(graph);
    return found == by_graph_.end() ? nullptr : &found->second;
  }

  void take(Change& change) {
    const Moment& moment = change.moment;
    Candidate* owner = std::visit(
        Overloaded{[&](const record::CaptureBegan& began) {
                     Candidate* one = open_[stream_of(began.stream, moment.thread)] = find(began.graph);
                     if (one != nullptr) one->rebuild.began = moment;
                     return one;
                   },
                   [&](const record::CaptureEnded& ended) {
                     return std::exchange(open_[stream_of(ended.stream, moment.thread)], nullptr);
                   },
                   [&](const record::Recaptured& recaptured) { return find(recaptured.graph); },
                   [&](const record::GraphDestroyed& destroyed) { return find(destroyed.graph); },
                   [&](const record::Updated& updated) { return take_update(updated, moment); },
                   [&](const record::NodeAdded& added) -> Candidate* {
                     if (Candidate* one = find(graph_of(added.node))) one->is_written_in_full = true;
                     return nullptr;
                   },
                   [&](const record::Freed&) -> Candidate* {
                     if (!change.is_evictable) frees_.push_back(moment.sequence);
                     return nullptr;
                   },
                   [](const auto&) -> Candidate* { return nullptr; }},
        change.record);
    if (owner != nullptr) owner->changes.push_back(&change);
  }

  Candidate* take_update(const record::Updated& updated, const Moment& moment) {
    if (updated.code != DriverResult{}) return nullptr;
    Candidate* one = find(updated.graph);
    updates_[updated.executable].emplace_back(moment.sequence, one);
    if (one == nullptr) return nullptr;
    one->rebuild.executable = updated.executable;
    one->rebuild.updated = moment;
    return one;
  }

  void rate(const Process& process) {
    std::unordered_set<Correlation> sampled;
    for (const Work& work : process.device.work) {
      if (work.replayed()) sampled.insert(work.correlation);
    }
    for (const Launch& launch : process.device.launches) {
      const std::vector<Update>& updates = updates_[launch.executable];
      const auto later = std::ranges::upper_bound(updates, launch.moment.sequence, {}, &Update::first);
      Candidate* one = later == updates.begin() ? nullptr : std::prev(later)->second;
      if (one == nullptr) continue;
      if (sampled.contains(launch.moment.correlation)) one->need = std::max(one->need, Need::kWasSampled);
      if (const auto free = std::ranges::upper_bound(frees_, one->rebuild.began.sequence);
          free != frees_.end() && *free < launch.moment.sequence)
        one->need = Need::kMayUseFreedMemory;
    }
    for (const auto& [executable, updates] : updates_) {
      for (const auto& [sequence, one] :
           updates | std::views::reverse | std::views::take(kLastOfAnExecutable)) {
        if (one != nullptr) one->need = Need::kIsAmongTheLast;
      }
    }
    for (auto& [graph, one] : by_graph_) {
      if (one.rebuild.executable == ExecutableId{})
        one.need = Need::kHasNoUpdate;  // the process is still running
    }
  }

  using Update = std::pair<uint64_t, Candidate*>;  // its sequence number

  std::map<GraphId, Candidate> by_graph_;
  std::map<Stream, Candidate*> open_;
  std::map<ExecutableId, std::vector<Update>> updates_;
  std::vector<uint64_t> frees_;  // of memory that some node referred to
};

}  // namespace

void leave_out_rebuilds(Process& process) {
  Candidates candidates(process);
  std::vector<Candidate*> order;
  for (auto& [graph, one] : std::views::reverse(candidates.all())) order.push_back(&one);
  std::ranges::stable_sort(order, std::greater(), &Candidate::need);
  uint64_t nodes = 0;
  for (Candidate* one : order) {
    const bool is_spelled_out = one->is_written_in_full ||
                                (nodes += one->rebuild.nodes) <= kMostNodesSpelledOut ||
                                one->need >= Need::kIsAmongTheLast;
    for (Change* change : one->changes)
      change->is_left_out = !is_spelled_out || (one->is_written_in_full &&
                                                std::holds_alternative<record::Recaptured>(change->record));
    if (!is_spelled_out) process.built.rebuilds.push_back(one->rebuild);
  }
  std::ranges::sort(process.built.rebuilds, {}, [](const Rebuild& one) { return one.updated.sequence; });
}

}  // namespace ctrace
