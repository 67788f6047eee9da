#include "recording/node_words.h"

#include <algorithm>
#include <cstring>

namespace ctrace {
namespace {

// Calls `use(address, bytes)`.
template <class Node>
void for_each_word(Node& node, auto use) {
  using Type = std::remove_const_t<Node>;
  const auto each = [&](auto&... fields) { (use(&fields, sizeof fields), ...); };
  if constexpr (std::is_same_v<Type, KernelNode>) {
    each(node.grid.x, node.grid.y, node.grid.z, node.block.x, node.block.y, node.block.z, node.shared_memory);
    if (!node.arguments) return;
    for (auto& argument : *node.arguments) {
      for (size_t at = 0; at < argument.data.size(); at += sizeof(uint64_t))
        use(argument.data.data() + at, std::min(argument.data.size() - at, sizeof(uint64_t)));
    }
  } else if constexpr (std::is_same_v<Type, CopyNode>) {
    each(node.source.address, node.source.pitch, node.destination.address, node.destination.pitch,
         node.width_bytes, node.height);
  } else if constexpr (std::is_same_v<Type, MemsetNode>) {
    each(node.destination, node.pitch, node.value, node.width, node.height);
  } else if constexpr (std::is_same_v<Type, HostNode>) {
    each(node.user_data);
  } else if constexpr (std::is_same_v<Type, EventWaitNode> || std::is_same_v<Type, EventRecordNode>) {
    each(node.event);
  } else if constexpr (std::is_same_v<Type, BatchMemoryNode>) {
    for (auto& operation : node.operations) {
      if (operation.address) each(*operation.address);
      if (operation.value) each(*operation.value);
    }
  }
}

}  // namespace

void append_words(OriginId origin, const NodeParams& params, std::vector<uint64_t>& words) {
  words.push_back(number(origin));
  const auto append = [&](const void* field, size_t bytes) {
    std::memcpy(&words.emplace_back(), field, bytes);
  };
  std::visit([&](const auto& node) { for_each_word(node, append); }, params);
}

void set_words(std::span<const uint64_t> words, OriginId& origin, NodeParams& params) {
  const uint64_t* next = words.data();
  origin = static_cast<OriginId>(*next++);
  const auto set = [&](void* field, size_t bytes) { std::memcpy(field, next++, bytes); };
  std::visit([&](auto& node) { for_each_word(node, set); }, params);
}

uint64_t kind_of(const NodeParams& params) {
  const auto* kernel = std::get_if<KernelNode>(&params);
  return kernel == nullptr ? params.index() : std::variant_size_v<NodeParams> + number(kernel->function);
}

}  // namespace ctrace
