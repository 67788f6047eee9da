#include "injection/vulkan/command_graph.h"

#include <map>

#include "recording/executable_records.h"
#include "recording/graph_records.h"

namespace ctrace::injection::vulkan {
namespace {

NodeId add_node(CommandBuffer& buffer, Call& call, NodeParams params, record::GraphCopies nested = {}) {
  call.record.origin = call.engine.origins.current(buffer.labels.empty() ? 0 : buffer.labels.back());
  if (!buffer.contents) {
    buffer.contents = std::make_shared<Contents>();
    record::GraphCreated created{
        .stamp = call.stamp(),
        .graph = buffer.contents->graphs.emplace_back(GraphId{call.engine.next_graph++})};
    if (!buffer.name.empty())
      created.stamp.origin =
          call.engine.origins.current(call.engine.origins.range_path_below(0, buffer.name));
    call.engine.recorder.write(created);
  }
  Contents& contents = *buffer.contents;
  const uint32_t index = contents.own_nodes++;
  record::NodeAdded added{.stamp = call.stamp(),
                          .node = node_of(contents.graphs.front(), index),
                          .captured = true,
                          .params = share(std::move(params)),
                          .nested = std::move(nested)};
  if (index != 0) added.dependencies = {{.node = node_of(contents.graphs.front(), index - 1)}};
  call.engine.recorder.write(added);
  return contents.nodes.emplace_back(added.node);
}

KernelNode decode_launch(const VkCuLaunchInfoNVX& info, const Function& function, bool keeps_arguments) {
  KernelNode kernel{.function = function.name,
                    .function_handle = address_of(info.function),
                    .grid = {.x = info.gridDimX, .y = info.gridDimY, .z = info.gridDimZ},
                    .block = {.x = info.blockDimX, .y = info.blockDimY, .z = info.blockDimZ},
                    .shared_memory = info.sharedMemBytes,
                    .vulkan = VulkanLaunch{.param_count = info.paramCount,
                                           .params = address_of(info.pParams),
                                           .extra_count = info.extraCount,
                                           .extras = address_of(info.pExtras)}};
  if (!keeps_arguments) return kernel;
  const Parameters* layout = function.parameters ? &*function.parameters : nullptr;
  if (info.paramCount == 0 && info.extraCount != 0 && info.pExtras != nullptr) {
    kernel.arguments_from = ArgumentSource::kVulkanExtras;
    kernel.arguments = arguments_in_extra(info.pExtras, layout);  // extraCount is not its length
    return kernel;
  }
  if (info.paramCount != 0) kernel.arguments_from = ArgumentSource::kVulkanParams;
  if (layout != nullptr && layout->size() == info.paramCount)
    kernel.arguments = arguments_by_pointer(info.pParams, *layout);
  return kernel;
}

std::optional<std::array<Query, 2>> take_queries(Tracing& tracing, CommandBuffer& buffer) {
  // In a render pass with several views, a timestamp fills a query for each.
  const uint32_t stride = tracing.facts.multiview ? 32 : 1;
  if (!buffer.block || buffer.queries_used == QueryBlock::kSize) {
    buffer.block = tracing.store.lend(QueryStore::Use::kTimestamps);
    buffer.queries_used = 0;
    if (!buffer.block) return std::nullopt;
    buffer.contents->blocks.push_back(buffer.block);
  }
  const uint32_t first = buffer.block->first + buffer.queries_used;
  buffer.queries_used += 2 * stride;
  return {{{{.pool = buffer.block->pool, .index = first},
            {.pool = buffer.block->pool, .index = first + stride}}}};
}

Function function_of(Tracing& tracing, VkCuFunctionNVX handle) {
  const std::scoped_lock lock(tracing.mutex);
  const auto known = tracing.functions.find(handle);
  return known == tracing.functions.end() ? Function() : known->second;
}

}  // namespace

std::optional<std::array<Query, 2>> add_launch(Tracing& tracing, CommandBuffer& buffer, Call& call,
                                               const VkCuLaunchInfoNVX& info) {
  KernelNode kernel =
      decode_launch(info, function_of(tracing, info.function), call.engine.output.options.arguments);
  const ShapeId shape =
      call.engine.recorder.intern(record::KernelShape{.name = kernel.function,
                                                      .grid = kernel.grid,
                                                      .block = kernel.block,
                                                      .dynamic_shared_memory = kernel.shared_memory});
  const NodeId node = add_node(buffer, call, std::move(kernel));
  const auto timestamps = buffer.times_kernels ? take_queries(tracing, buffer) : std::nullopt;
  buffer.contents->kernels.push_back({.node = node, .shape = shape, .timestamps = timestamps});
  return timestamps;
}

void add_secondary(CommandBuffer& buffer, Call& call, const Contents& secondary) {
  record::GraphCopies copies;
  std::map<GraphId, GraphId> graphs;
  for (const GraphId graph : secondary.graphs)
    graphs[graph] = copies.graphs.emplace_back(GraphId{call.engine.next_graph++});
  const auto copy_of = [&](NodeId node) { return node_of(graphs[graph_of(node)], index_of(node)); };
  for (const NodeId node : secondary.nodes) copies.nodes.push_back({.original = node, .copy = copy_of(node)});
  add_node(buffer, call, ChildGraphNode{.source_graph = secondary.graphs.front()}, copies);

  Contents& contents = *buffer.contents;
  contents.graphs.insert(contents.graphs.end(), copies.graphs.begin(), copies.graphs.end());
  contents.blocks.insert(contents.blocks.end(), secondary.blocks.begin(), secondary.blocks.end());
  for (const record::NodeCopy& copy : copies.nodes) contents.nodes.push_back(copy.copy);
  for (const Contents::Kernel& kernel : secondary.kernels)
    contents.kernels.emplace_back(kernel).node = copy_of(kernel.node);
}

void end_graph(CommandBuffer& buffer, Call& call) {
  Contents& contents = *buffer.contents;
  contents.executable = ExecutableId{call.engine.next_graph++};
  call.engine.output.histograms.note_instantiated(contents.executable);
  record::Instantiated made{
      .stamp = call.stamp(), .graph = contents.graphs.front(), .executable = contents.executable};
  for (uint32_t index = 0; const Contents::Kernel& kernel : contents.kernels)
    made.nodes.push_back({.node = kernel.node, .index = index++});
  call.engine.recorder.write(made);
}

void forget_graph(VulkanEngine& engine, CommandBuffer& buffer) {
  if (const Contents* contents = buffer.contents.get()) {
    const auto stamp = [&] {
      return record::Stamp{.sequence = engine.recorder.next_sequence(), .time = engine.recorder.now()};
    };
    if (contents->executable != ExecutableId{})
      engine.recorder.write(
          record::ExecutableDestroyed{.stamp = stamp(), .executable = contents->executable});
    engine.output.histograms.note_destroyed(contents->executable);
    engine.recorder.write(record::GraphDestroyed{.stamp = stamp(), .graph = contents->graphs.front()});
  }
  buffer.ends_suspended.reset();
  buffer.labels.clear();
  buffer.contents.reset();
  buffer.block.reset();
}

}  // namespace ctrace::injection::vulkan
