// What a command buffer holds, from its beginning to its next reset. Submissions keep it alive beyond that.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "injection/vulkan/queries.h"
#include "recording/values.h"

namespace ctrace::injection::vulkan {

struct Query {
  VkQueryPool pool;
  uint32_t index;
};

struct Contents {
  struct Kernel {
    NodeId node;
    ShapeId shape;
    std::optional<std::array<Query, 2>> timestamps;
  };

  // These lists include its copies of secondary buffers.
  std::vector<GraphId> graphs;  // its own first
  std::vector<NodeId> nodes;
  std::vector<Kernel> kernels;
  std::vector<LentBlock> blocks;

  uint32_t own_nodes = 0;
  ExecutableId executable{};  // of a primary buffer, once it is ended
};

}  // namespace ctrace::injection::vulkan
