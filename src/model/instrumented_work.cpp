// The marker kernels of an instrumented copy give only times. What ran is known from the executable's nodes.
#include "model/load_stages.h"

namespace ctrace {
namespace {

// Above those of any recording, and the same for one node's parameters in all its samples.
ShapeId shape_of(Process& process, const KernelNode& kernel) {
  constexpr uint32_t kOwnShapes = 1U << 30U;
  const record::KernelShape wanted{.name = kernel.function,
                                   .grid = kernel.grid,
                                   .block = kernel.block,
                                   .cluster = kernel.attributes->cluster_dimension.value_or(Dim3{}),
                                   .dynamic_shared_memory = kernel.shared_memory};
  const auto key = [](const record::KernelShape& shape) {
    return std::tie(shape.name, shape.grid, shape.block, shape.cluster, shape.dynamic_shared_memory);
  };
  const auto hash =
      static_cast<uint32_t>((uint64_t{number(wanted.name)} * 2654435761U) + (wanted.grid.volume() * 40503U));
  for (uint32_t place = hash;; ++place) {
    const ShapeId id{kOwnShapes + (place % kOwnShapes)};
    const auto [entry, added] = process.device.shapes.try_emplace(id, wanted);
    entry->second.id = id;
    if (added || key(entry->second) == key(wanted)) return id;
  }
}

}  // namespace

void add_instrumented_work(Process& process, const record::NodesRan& ran, uint32_t launch) {
  const Executable* executable = process.executable(ran.executable);
  if (launch == kNone || executable == nullptr ||
      process.device.launches[launch].executable != ran.executable)
    return process.count(Counter::kWorkWithoutLaunch);
  for (const record::NodeTime& time : ran.nodes) {
    const uint32_t slot = executable->slot_running_as(time.node);
    if (slot == kNone || time.start < 0 || time.duration < 0 || time.duration > ran.span.duration ||
        time.start > ran.span.duration) {
      process.count(Counter::kWorkWithoutNode);
      continue;
    }
    const NodeState state = executable->state_at(slot, process.device.launches[launch].moment.sequence);
    Work work{.start = ran.span.start.value_or(0) + time.start,
              .duration = time.duration,
              .correlation = ran.span.correlation,
              .running_as = node_of(GraphId{number(ran.executable)}, time.node),
              .launch = launch,
              .slot = slot,
              .stream = ran.span.stream,
              .device = static_cast<uint16_t>(ran.span.device)};
    if (const auto* kernel = state.node->as<KernelNode>()) {
      work.bytes_or_shape = number(shape_of(process, *kernel));
    } else if (const auto* copy = state.node->as<CopyNode>()) {
      work.kind = WorkKind::kCopy;
      work.bytes_or_shape = copy->width_bytes * copy->height * copy->depth;
    } else if (const auto* fill = state.node->as<MemsetNode>()) {
      work.kind = WorkKind::kMemset;
      work.bytes_or_shape = fill->width * fill->height * fill->element_size;
    } else {
      continue;
    }
    if (state.enabled) process.device.work.push_back(work);
  }
}

}  // namespace ctrace
