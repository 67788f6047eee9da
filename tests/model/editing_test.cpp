// Rules by which changes are applied that no stored recording depends on.
#include <gtest/gtest.h>

#include "model/graph_editor.h"
#include "model/memory.h"

namespace ctrace::test {
namespace {

TEST(Editing, PoolsAndMappingsOutliveTheirContext) {
  constexpr Address kContext{7};
  Allocations allocations;
  for (const MemoryKind kind : {MemoryKind::kDevice, MemoryKind::kPool, MemoryKind::kMapped}) {
    allocations.allocate({.kind = kind,
                          .address = Address{4096 * (allocations.all().size() + 1)},
                          .bytes = 8,
                          .context = kContext,
                          .allocated = {},
                          .freed = {}});
  }
  allocations.destroy_context(kContext, {});
  for (const Allocation& allocation : allocations.all())
    EXPECT_EQ(allocation.freed.has_value(), allocation.kind == MemoryKind::kDevice);
}

TEST(Editing, KernelKeepsItsAttributesUnlessTheNewParametersHaveThem) {
  LaunchAttributes attributes;
  attributes.priority = -1;
  Node node;
  node.params = share(KernelNode{.attributes = attributes});
  for (const bool has_attributes : {false, true}) {
    const SharedParams after =
        params_after(node, {.params = share(KernelNode{}), .has_attributes = has_attributes});
    EXPECT_EQ(std::get<KernelNode>(*after).attributes->priority.has_value(), !has_attributes);
  }
}

}  // namespace
}  // namespace ctrace::test
