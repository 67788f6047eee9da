// Writes a command buffer down as a graph: its launches in a row, with secondary buffers as child graphs.
#pragma once

#include "injection/vulkan/call.h"
#include "injection/vulkan/device.h"

namespace ctrace::injection::vulkan {

// Returns the queries that its timestamps are to be written to, if it can have any.
std::optional<std::array<Query, 2>> add_launch(Tracing& tracing, CommandBuffer& buffer, Call& call,
                                               const VkCuLaunchInfoNVX& info);
void add_secondary(CommandBuffer& buffer, Call& call, const Contents& secondary);

// A primary buffer that is ended is an executable.
void end_graph(CommandBuffer& buffer, Call& call);

// When it is begun, reset or freed.
void forget_graph(VulkanEngine& engine, CommandBuffer& buffer);

}  // namespace ctrace::injection::vulkan
