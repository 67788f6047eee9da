#include "injection/cupti/ids.h"

namespace ctrace::injection {

GraphId CuptiIds::of(CUgraph graph) const {
  uint32_t id = 0;
  if (graph != nullptr) cupti_.get_graph_id(graph, &id);
  return GraphId{id};
}

NodeId CuptiIds::of(CUgraphNode node) const {
  uint64_t id = 0;
  if (node != nullptr) cupti_.get_node_id(node, &id);
  return NodeId{id};
}

ExecutableId CuptiIds::of(CUgraphExec executable) const {
  uint32_t id = 0;
  if (executable != nullptr) cupti_.get_executable_id(executable, &id);
  return ExecutableId{id};
}

// A default stream needs the current context, and another context's stream is refused with it.
uint32_t CuptiIds::of(CUstream stream, CUcontext current, bool per_thread_default) const {
  uint32_t id = 0;
  for (CUcontext context : {current, CUcontext{}}) {
    if (cupti_.get_stream_id(context, stream, per_thread_default ? 1 : 0, &id) == CUPTI_SUCCESS) break;
  }
  return id;
}

Correlation CuptiIds::widen(uint32_t correlation) {
  if (correlation == 0) return {};
  // The reference moves in long strides, so that threads seldom write to it.
  constexpr int32_t kStride = 1 << 20;
  const uint64_t recent = recent_correlation_.load(std::memory_order_relaxed);
  const auto ahead = static_cast<int32_t>(correlation - static_cast<uint32_t>(recent));
  const uint64_t wide = recent == 0 ? correlation : recent + static_cast<uint64_t>(int64_t{ahead});
  if (ahead > kStride || recent == 0) recent_correlation_.store(wide, std::memory_order_relaxed);
  return Correlation{wide};
}

}  // namespace ctrace::injection
