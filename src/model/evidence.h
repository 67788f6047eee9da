// What was seen to happen around graphs without any CUDA call failing.
#pragma once

#include <set>
#include <tuple>
#include <vector>

#include "model/moment.h"
#include "recording/evidence_records.h"

namespace ctrace {

template <class Record>
struct Noted : Record {
  ThreadId thread{};
  [[nodiscard]] Moment moment() const { return {this->stamp, thread}; }
};

template <class... Records>
class NotedLists {
 public:
  template <class Record>
  static constexpr bool kHolds = (std::is_same_v<Record, Records> || ...);

  // By sequence number, after sort().
  template <class Record>
  [[nodiscard]] const std::vector<Noted<Record>>& all() const {
    return std::get<std::vector<Noted<Record>>>(lists_);
  }
  template <class Record>
  void add(Record record, ThreadId thread) {
    std::get<std::vector<Noted<Record>>>(lists_).push_back({std::move(record), thread});
  }
  void sort() {
    const auto sequence = [](const auto& one) { return one.stamp.sequence; };
    std::apply([&](auto&... list) { (std::ranges::stable_sort(list, {}, sequence), ...); }, lists_);
  }

 private:
  std::tuple<std::vector<Noted<Records>>...> lists_;
};

struct Evidence
    : NotedLists<record::BlockReleased, record::BlockHeld, record::HostMemoryGone, record::CodeUnloaded,
                 record::SettingChanged, record::WarmUps, record::GraphsWanted, record::FailedArguments,
                 record::LaunchVariables, record::InstrumentedCopyMade, record::NodesInFlight> {
  std::set<Allocator> allocators;  // that were watched
};

}  // namespace ctrace
