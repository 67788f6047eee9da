// The blocks of caching allocators. They are followed in memory, and only those that a node points into are
// recorded.
#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "injection/cuda/graph_users.h"
#include "injection/cuda/open_captures.h"
#include "injection/frameworks/allocators.h"
#include "injection/frameworks/model_origins.h"
#include "recording/evidence_records.h"
#include "recording/node_params.h"

namespace ctrace::injection {

class CachedBlocks final : public BlockListener {
 public:
  CachedBlocks(Output& output, ModelOrigins& origins, const OpenCaptures& captures, GraphUsers& users)
      : recorder_(output.recorder),
        origins_(origins),
        captures_(captures),
        users_(users),
        notes_all_(output.options.allocation_lines) {}

  void begin(Allocator allocator) override;
  void allocate(Allocator allocator, Address address, uint64_t bytes) override;
  void release(Allocator allocator, Address address, uint64_t bytes) override;

  // Before the node's own record is numbered. `graph` is 0 if it is not known.
  void note_node(GraphId graph, const NodeParams& params);
  // Before the launch is.
  void note_launch(ExecutableId executable);

 private:
  struct Dangling {
    GraphId graph{};
    std::optional<record::Block> holder{};  // that lies there now
  };

  std::atomic<uint64_t>& slot_of(Address address, uint64_t bytes);
  [[nodiscard]] uint64_t key_of(Address address, uint64_t bytes) const;
  bool set_holder(Address address, uint64_t bytes, const std::optional<record::Block>& holder);
  bool take_pointers_into(const record::Block& block, bool can_dangle);

  Recorder& recorder_;
  ModelOrigins& origins_;
  const OpenCaptures& captures_;
  GraphUsers& users_;
  const bool notes_all_;
  std::atomic<bool> is_watching_ = false;
  std::atomic<bool> has_nodes_ = false;
  std::atomic<bool> has_holders_ = false;
  std::atomic<uint32_t> allocations_ = 0;  // that were noted since the last node
  std::atomic<uint64_t> era_ = 1;          // a new one begins when other addresses come to matter
  // Each step allocates the same blocks, so those that came and went without mattering are skipped.
  std::array<std::atomic<uint64_t>, 4096> harmless_{};

  Mutex<Lock::kAllocations> mutex_;                    // guards the rest
  std::unordered_map<Address, record::Block> blocks_;  // that are live, and were not skipped
  bool has_missed_a_capture_ = false;                  // so a block that was not seen may be a graph's own
  std::map<Address, GraphId> pointers_;                // of nodes; 0 if those are of several graphs
  std::map<Address, Dangling> dangling_;               // those whose block was released
  std::unordered_set<GraphId> with_holders_;
  std::vector<uint64_t> words_;
};

}  // namespace ctrace::injection
