// Executable graphs over time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/layout.h"
#include "recording/executable_records.h"

namespace ctrace {

// What a slot of an executable holds, from one moment on.
struct NodeState {
  uint64_t since = 0;  // a sequence number
  SharedNode node;     // after a whole-graph update: the newer graph's
  bool enabled = true;
};

struct Executable {
  ExecutableId id{};
  GraphId graph{};
  InstantiateFlags flags{};
  Moment created;
  std::optional<Moment> destroyed;
  std::optional<int64_t> memory_taken;  // as in record::Instantiated
  Layout layout;                        // as instantiated
  // Only the slots that have changed since, each with its states in order.
  std::unordered_map<uint32_t, std::vector<NodeState>> changes;
  std::vector<std::pair<uint64_t, GraphId>> updated_from;  // whole-graph updates, by sequence number
  // The sequence numbers of updates whose parameters are not known, in order. The earlier states are used
  // instead.
  std::vector<uint64_t> unknown_updates;
  std::vector<std::pair<uint32_t, uint32_t>> running;  // CUPTI's node index and its slot, sorted
  std::vector<uint32_t> launches;                      // positions in Process::device.launches

  // The state in force at a sequence number.
  [[nodiscard]] NodeState state_at(uint32_t slot, uint64_t sequence) const;
  // The sequence number at which a state ended, at the latest, through an update that is not known.
  [[nodiscard]] uint64_t known_until(const NodeState& state) const;
  // Whether a slot is timed by CUPTI, enabled, and outside all conditional nodes.
  [[nodiscard]] bool is_sure_to_give_work(uint32_t slot, uint64_t sequence) const;
  // The layout with the nodes that were in force at that point.
  [[nodiscard]] Layout layout_at(uint64_t sequence) const;
  // Each state that any slot has had, with the sequence number at which it ended.
  void for_each_state(
      const std::function<void(uint32_t slot, const NodeState& state, uint64_t until)>& visit) const;
  [[nodiscard]] bool is_live_at(uint64_t sequence) const {
    return created.sequence <= sequence && (!destroyed || destroyed->sequence > sequence);
  }
  [[nodiscard]] bool has(InstantiateFlags flag) const { return (number(flags) & number(flag)) != 0; }
  // The graph of the last whole-graph update before a sequence number, or 0.
  [[nodiscard]] GraphId update_at(uint64_t sequence) const;
  // kNone for the driver's own nodes.
  [[nodiscard]] uint32_t slot_running_as(uint32_t index) const;
};
using Executables = std::map<ExecutableId, Executable>;

struct Instantiation {
  Moment moment;
  GraphId graph{};
  ExecutableId executable{};  // 0 if it failed
  InstantiateFlags flags{};
  DriverResult code{};
  std::optional<InstantiateResult> result;
  NodeId error_node{};
  Layout refused;  // the graph as it was, if it failed
};

struct Update {
  Moment moment;
  ExecutableId executable{};
  GraphId graph{};
  DriverResult code{};
  std::optional<UpdateResult> result;
  NodeId error_node{};
  NodeId error_from_node{};
  Layout refused;  // the newer graph as it was, if it failed
};

}  // namespace ctrace
