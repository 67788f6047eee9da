#include "injection/cuda/capture_baseline.h"

#include <algorithm>
#include <unordered_map>

#include "recording/node_words.h"

namespace ctrace::injection {
namespace {

bool is_same_edge(const Dependency& one, Dependency other) {
  other.node = node_of(graph_of(one.node), index_of(other.node));
  return one == other;
}

}  // namespace

std::optional<CaptureBaseline> CaptureBaseline::of(Nodes nodes, OriginId began) {
  CaptureOrigins origins{.began = began, .nodes = {}};
  CaptureBaseline baseline;
  baseline.graph_ = graph_of(nodes.front()->node);
  std::unordered_map<uint64_t, uint32_t> kinds;
  for (const record::NodeAdded* added : nodes) {
    const NodeParams& params = *added->params;
    if (index_of(added->node) != baseline.nodes_.size() || std::holds_alternative<UnknownNode>(params) ||
        std::holds_alternative<AllocationNode>(params) || std::holds_alternative<FreeNode>(params))
      return std::nullopt;
    Node& node = baseline.nodes_.emplace_back(
        Node{.params = params,
             .dependencies = added->dependencies,
             .words = {},
             .kind = kinds.try_emplace(kind_of(params), kinds.size()).first->second});
    append_words(added->stamp.origin, params, node.words);
    origins.nodes.emplace_back(kind_of(params), added->stamp.origin);
  }
  baseline.kinds_ = kinds.size();
  baseline.origins_ = std::make_shared<const CaptureOrigins>(std::move(origins));
  return baseline;
}

std::optional<record::Recaptured> CaptureBaseline::compare(Nodes nodes) {
  if (nodes.size() != nodes_.size()) return std::nullopt;
  record::Recaptured recaptured{.stamp = nodes.back()->stamp,
                                .graph = graph_of(nodes.back()->node),
                                .like = graph_,
                                .nodes = static_cast<uint32_t>(nodes.size())};
  recaptured.stamp.correlation = {};
  std::vector<std::vector<int64_t>> last_of_kind(kinds_);
  std::vector<uint64_t> words;
  std::vector<int64_t> difference;
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    const record::NodeAdded& added = *nodes[index];
    Node& node = nodes_[index];
    words.clear();
    append_words(added.stamp.origin, *added.params, words);
    if (index_of(added.node) != index || words.size() != node.words.size() ||
        !std::ranges::equal(added.dependencies, node.dependencies, is_same_edge))
      return std::nullopt;
    OriginId origin{};
    set_words(words, origin, node.params);
    if (node.params != *added.params) return std::nullopt;

    difference.clear();
    for (size_t at = 0; at < words.size(); ++at) {
      if (words[at] == node.words[at]) continue;
      difference.push_back(static_cast<int64_t>(at));
      difference.push_back(static_cast<int64_t>(words[at] - node.words[at]));
    }
    if (difference != last_of_kind[node.kind])
      recaptured.differences.push_back({.node = index, .words = last_of_kind[node.kind] = difference});
  }
  return recaptured;
}

}  // namespace ctrace::injection
