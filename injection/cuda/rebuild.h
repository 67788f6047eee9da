// The records of one graph from a place where the program keeps capturing, from the capture's beginning to
// the end of the graph and of its executable. They are evictable, and stay in memory as well, so that they
// can still be kept permanently.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "injection/cuda/capture_baseline.h"
#include "injection/output/recorder.h"
#include "recording/executable_records.h"
#include "recording/graph_records.h"
#include "recording/memory_records.h"

namespace ctrace::injection {

class Rebuild {
 public:
  using Record =
      std::variant<record::Call, record::CaptureBegan, record::NodeAdded, record::CaptureEvent,
                   record::PageableMemory, record::CaptureEnded, record::Instantiated, record::Uploaded,
                   record::Updated, record::GraphDestroyed, record::ExecutableDestroyed>;
  // Whether a record lies between the capture's beginning and its end.
  enum class Part : uint8_t { kContents, kOther };

  // If it is expected to be `like` an earlier capture, its contents are not written until write_contents().
  Rebuild(Recorder& recorder, std::shared_ptr<const CaptureOrigins> like, OriginId began);

  // For the capturing thread. Taking a node's origin is a good part of its cost, so one is assumed while the
  // capture began where the earlier one did, and all nodes so far are of the same kinds.
  std::optional<OriginId> assume_origin(NodeId node, const NodeParams& params);

  void add(Record record, Part part);
  void write_contents();
  // Writes all records so far again, permanently. Later records are then permanent too.
  void keep();

  [[nodiscard]] bool holds_back();
  [[nodiscard]] bool is_kept();
  // Calls `use` with the captured nodes, unless it has been kept.
  void with_nodes(const std::function<void(std::span<const record::NodeAdded* const>)>& use);

 private:
  struct Entry {
    Record record;
    ThreadId thread;
    bool written;
  };

  Recorder& recorder_;
  std::shared_ptr<const CaptureOrigins> assumed_;
  Mutex<Lock::kRebuild> mutex_;  // guards the rest
  std::vector<Entry> entries_;
  bool holds_back_;
  bool kept_ = false;
};
using SharedRebuild = std::shared_ptr<Rebuild>;

}  // namespace ctrace::injection
