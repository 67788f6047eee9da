// The GPU memory that a framework's allocator set aside for graphs. PyTorch calls it a private pool.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

struct GraphPool {
  struct Member {
    GraphId graph{};
    uint64_t bytes = 0;  // by which the pool grew for it
  };
  std::vector<Member> members;  // in the order of capture
  uint64_t bytes = 0;
  uint64_t held = 0;  // at the process's last launch
};

// Memory allocated during a capture belongs to that graph. Graphs whose nodes write into each other's memory
// share a pool. The largest pool comes first.
std::vector<GraphPool> graph_pools(const Process& process);

// All memory held at the process's last launch, whether in pools or not.
uint64_t memory_at_last_launch(const Process& process);

}  // namespace ctrace
