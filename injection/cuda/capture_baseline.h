// The nodes of a capture, against which later ones are written as differences.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "recording/graph_records.h"
#include "recording/rebuild_records.h"

namespace ctrace::injection {

// Where a capture began, and its nodes' kinds (node_words.h) and origins.
struct CaptureOrigins {
  OriginId began{};
  std::vector<std::pair<uint64_t, OriginId>> nodes;
};

class CaptureBaseline {
 public:
  using Nodes = std::span<const record::NodeAdded* const>;

  // Nothing if a node is one that a Recaptured record cannot stand for. There must be at least one.
  static std::optional<CaptureBaseline> of(Nodes nodes, OriginId began);

  // Nothing if the nodes differ from these in more than their words.
  std::optional<record::Recaptured> compare(Nodes nodes);

  [[nodiscard]] const std::shared_ptr<const CaptureOrigins>& origins() const { return origins_; }
  [[nodiscard]] size_t size() const { return nodes_.size(); }

 private:
  struct Node {
    NodeParams params;  // with the words of the node that it was last compared with
    std::vector<Dependency> dependencies;
    std::vector<uint64_t> words;
    uint32_t kind;  // numbered from 0
  };

  GraphId graph_{};
  std::vector<Node> nodes_;
  size_t kinds_ = 0;
  std::shared_ptr<const CaptureOrigins> origins_;
};

}  // namespace ctrace::injection
