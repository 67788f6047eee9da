#include "injection/wrappers/marker_plan.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace ctrace::injection {

void MarkerPlan::order_nodes() {
  std::vector<size_t> waiting(shape.nodes.size());
  for (uint32_t node = 0; node < shape.nodes.size(); ++node) {
    for (const GraphShape::Edge& edge : shape.nodes[node].before) after_[edge.from].push_back(node);
    waiting[node] = shape.nodes[node].before.size();
    if (waiting[node] == 0) order_.push_back(node);
  }
  for (size_t next = 0; next < order_.size(); ++next) {
    for (const uint32_t later : after_[order_[next]]) {
      if (--waiting[later] == 0) order_.push_back(later);
    }
  }
}

// In a chain, one node's end is the next one's start. Crossing to another branch takes time that is
// neither's, so there a node has a marker before it too.
MarkerPlan::MarkerPlan(GraphShape graph, uint64_t stride)
    : shape(std::move(graph)), after_(shape.nodes.size()), markers_(shape.nodes.size()) {
  order_nodes();
  std::vector<bool> is_overlapped(shape.nodes.size());
  size_t first_nodes = 0;
  std::set<uint32_t> with_last_node;  // parents
  for (const GraphShape::Node& node : shape.nodes) {
    for (const GraphShape::Edge& edge : node.before) {
      if (edge.overlaps) is_overlapped[edge.from] = true;
    }
    first_nodes += node.before.empty() && node.parent == kNone ? 1 : 0;
  }
  for (uint32_t position = 0; position < shape.nodes.size(); ++position) {
    const GraphShape::Node& node = shape.nodes[position];
    const bool overlaps = std::ranges::any_of(node.before, &GraphShape::Edge::overlaps);
    const bool is_in_chain = node.before.empty()
                                 ? first_nodes == 1
                                 : node.before.size() == 1 && !is_overlapped[node.before[0].from] &&
                                       after_[node.before[0].from].size() == 1;
    if ((node.before.empty() && node.parent != kNone) || (stride == 1 && !overlaps && !is_in_chain))
      markers_[position].start = count_++;
    if (!is_overlapped[position] && ((position + 1) % stride == 0 || after_[position].empty()))
      markers_[position].end = count_++;
    has_several_last_nodes_ |= after_[position].empty() && !with_last_node.insert(node.parent).second;
    grouped_ += overlaps || is_overlapped[position] ? 1 : 0;
  }
}

// The words of the replay before hold earlier times.
bool MarkerPlan::has_ended(std::span<const uint64_t> words) {
  return words[kBegan] != 0 && words[kBegan] >= words[kFirstTime] &&
         std::ranges::min(words.subspan(kBegan)) >= words[kBegan];
}

std::vector<uint32_t> MarkerPlan::nodes_in_flight(std::span<const uint64_t> words) const {
  const auto is_reached = [&](uint32_t marker) { return marker != kNone && words[marker] >= words[kBegan]; };
  std::vector<bool> has_begun(markers_.size());  // as far as the markers can tell
  for (const uint32_t node : order_) {
    const auto lets_it_begin = [&](const GraphShape::Edge& edge) {
      return markers_[edge.from].end == kNone ? static_cast<bool>(has_begun[edge.from])
                                              : is_reached(markers_[edge.from].end);
    };
    has_begun[node] = markers_[node].start != kNone
                          ? is_reached(markers_[node].start)
                          : std::ranges::all_of(shape.nodes[node].before, lets_it_begin);
  }
  std::vector<bool> is_over(markers_.size());
  for (const uint32_t node : order_ | std::views::reverse) {
    is_over[node] = is_reached(markers_[node].end) || std::ranges::any_of(after_[node], [&](uint32_t later) {
                      return is_over[later] || is_reached(markers_[later].start);
                    });
  }
  std::vector<uint32_t> nodes;
  for (uint32_t node = 0; node < markers_.size(); ++node) {
    if (has_begun[node] && !is_over[node] && !shape.nodes[node].is_parent) nodes.push_back(node);
  }
  return nodes;
}

std::vector<record::NodeTime> MarkerPlan::node_times(std::span<const uint64_t> words) const {
  const auto time_of = [&](uint32_t marker) {
    return static_cast<Nanoseconds>(words[marker] - words[kBegan]);
  };
  std::vector<uint32_t> first_of_group(markers_.size());
  std::vector<record::NodeTime> times(markers_.size());
  for (const uint32_t node : order_) {
    const std::vector<GraphShape::Edge>& before = shape.nodes[node].before;
    const auto overlap = std::ranges::find_if(before, &GraphShape::Edge::overlaps);
    record::NodeTime& time =
        times[first_of_group[node] = overlap == before.end() ? node : first_of_group[overlap->from]];
    if (overlap == before.end()) {
      const uint32_t follows = before.empty() ? kBegan : markers_[before[0].from].end;
      time = {.node = node, .start = time_of(markers_[node].start == kNone ? follows : markers_[node].start)};
    }
    if (markers_[node].end != kNone)
      time.duration = std::max(time.duration, time_of(markers_[node].end) - time.start);
  }
  std::erase_if(times, [&](const record::NodeTime& time) {
    return time.duration == 0 || !shape.nodes[time.node].is_work;
  });
  // Each time includes a marker kernel and the gaps on both sides of it. The first two markers measure a
  // marker kernel and one gap, which on Hopper is three quarters of that.
  const Nanoseconds marker_overhead = -time_of(kFirstTime) * 4 / 3;
  for (record::NodeTime& time : times) {
    const Nanoseconds added = std::min(marker_overhead, time.duration / 2);
    time.start += added;
    time.duration -= added;
  }
  return times;
}

}  // namespace ctrace::injection
