#include "analysis/findings/capture_history.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/fault.h"
#include "analysis/naming.h"
#include "analysis/units.h"

namespace ctrace {
namespace {

class HistoryBuilder {
 public:
  HistoryBuilder(const Process& process, CaptureHistory& history) : process_(process), history_(history) {}

  void take(const record::NodeAdded& added, const Moment& moment) {
    const Call* call = added.captured ? process_.call(moment.correlation) : nullptr;
    if (call == nullptr || graph_of(added.node) != history_.capture->graph) return;
    CaptureHistory::Branch& branch = join(call->stream, moment);
    branch.nodes.push_back(added.node);
    branch.next_after = {added.node};
    ++history_.nodes;
    history_.last_node = added.node;
    history_.alive_until = moment.sequence;
  }

  void take(const record::CaptureEvent& used, const Moment& moment) {
    if (!used.wait) {
      events_.erase(used.event);
      if (const CaptureHistory::Branch* branch = find(used.stream, moment))
        events_[used.event] = branch->next_after;
    } else if (const auto event = events_.find(used.event); event != events_.end()) {
      for (const NodeId node : event->second) depend(join(used.stream, moment), node);
      join(used.stream, moment);
    }
  }

  void take(const record::CaptureDependenciesSet& set, const Moment& moment) {
    CaptureHistory::Branch* branch = find(set.stream, moment);
    if (branch == nullptr) return;
    if (set.replaced) branch->next_after.clear();
    for (const Dependency& dependency : set.dependencies) depend(*branch, dependency.node);
  }

  void take(const record::CaptureChecked& checked, const Moment& moment) {
    if (find(checked.stream, moment) == nullptr) return;
    if (checked.alive) history_.alive_until = moment.sequence;
    if (!checked.alive && !history_.found_dead) history_.found_dead = moment;
  }

  void take(const auto& /*other*/, const Moment& /*moment*/) {}

 private:
  static void depend(CaptureHistory::Branch& branch, NodeId node) {
    if (std::ranges::find(branch.next_after, node) == branch.next_after.end())
      branch.next_after.push_back(node);
  }

  CaptureHistory::Branch* find(Address stream, const Moment& moment) {
    const auto found = std::ranges::find(history_.branches, stream_of(stream, moment.thread),
                                         &CaptureHistory::Branch::stream);
    return found == history_.branches.end() ? nullptr : &*found;
  }

  CaptureHistory::Branch& join(Address stream, const Moment& moment) {
    if (CaptureHistory::Branch* branch = find(stream, moment)) return *branch;
    return history_.branches.emplace_back(
        CaptureHistory::Branch{.stream = stream_of(stream, moment.thread), .forked = moment});
  }

  const Process& process_;
  CaptureHistory& history_;
  std::map<Address, std::vector<NodeId>> events_;
};

uint64_t sequence_of(const Failure* failure) { return failure->moment.sequence; }

}  // namespace

bool CaptureHistory::is_on_its_stream(const Process& process, const Failure& failure) const {
  const Call* call = process.call(failure.moment.correlation);
  return call != nullptr && std::ranges::find(branches, stream_of(call->stream, call->thread),
                                              &Branch::stream) != branches.end();
}

std::string CaptureHistory::text(const Process& process) const {
  constexpr auto kModes =
      std::to_array<std::string_view>({"global", "thread-local", "relaxed", "an unknown"});
  return fmt::format("capture {} began{} on {} in {} mode, and captured {}", number,
                     at_place(process, capture->began), thread_phrase(process, capture->began.thread),
                     kModes[std::min(ctrace::number(capture->mode), 3U)], count_text(nodes, "node"));
}

CaptureHistory history_of(const Process& process, size_t index) {
  const Capture& capture = process.built.captures[index];
  CaptureHistory history{
      .capture = &capture,
      .number = index + 1,
      .branches = {{.stream = stream_of(capture.stream, capture.began.thread), .forked = capture.began}},
      .alive_until = capture.began.sequence};
  HistoryBuilder builder(process, history);
  const uint64_t end = capture.until;
  for (auto change = std::ranges::upper_bound(process.host.changes, capture.began.sequence, {},
                                              [](const Change& one) { return one.moment.sequence; });
       change != process.host.changes.end() && change->moment.sequence < end; ++change) {
    std::visit([&](const auto& record) { builder.take(record, change->moment); }, change->record);
  }
  if (capture.ended && (capture.result == DriverResult{} || number(capture.result) == kCaptureUnjoined))
    history.alive_until = end;
  return history;
}

std::vector<CaptureHistory> troubled_captures_of(const Process& process) {
  std::vector<const Failure*> failures;
  failures.reserve(process.host.failures.size());
  for (const Failure& failure : process.host.failures) {
    if (!is_sticky(failure.result)) failures.push_back(&failure);
  }
  std::ranges::stable_sort(failures, {}, sequence_of);

  std::vector<CaptureHistory> histories;
  for (size_t index = 0; index < process.built.captures.size(); ++index) {
    const Capture& capture = process.built.captures[index];
    const auto first = std::ranges::upper_bound(failures, capture.began.sequence, {}, sequence_of);
    // A call is numbered as it returns, which another thread's may do only after the capture has ended.
    const auto last = std::find_if(first, failures.end(), [&](const Failure* failure) {
      return failure->moment.sequence > capture.until &&
             (!capture.ended || failure->moment.time > capture.ended->time);
    });
    if (capture.ended && capture.result == DriverResult{} && first == last) continue;
    histories.push_back(history_of(process, index));
    histories.back().failures.assign(first, last);
  }
  return histories;
}

}  // namespace ctrace
