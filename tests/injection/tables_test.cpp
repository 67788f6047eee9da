// What the library keeps in memory about ids, graph allocations and earlier captures.
#include <gtest/gtest.h>

#include "injection/cuda/capture_baseline.h"
#include "injection/cuda/graph_memory.h"
#include "injection/cupti/ids.h"

namespace ctrace::injection {
namespace {

TEST(Tables, CorrelationIdsGoOnThroughSeveralWraps) {
  const Cupti cupti;
  CuptiIds ids(cupti);
  for (uint64_t id = 1; id < uint64_t{3} << 32U; id += 1U << 24U)
    ASSERT_EQ(ids.widen(static_cast<uint32_t>(id)), Correlation{id});
}

TEST(Tables, LaunchThatFreesWhatIsNotHeldIsForeseen) {
  GraphMemory memory;
  LiveExecutable allocates;
  LiveExecutable frees;
  allocates.leaves_allocated = frees.frees = {Address{4096}};
  EXPECT_FALSE(memory.begin_launch(frees));
  EXPECT_TRUE(memory.begin_launch(allocates));
  EXPECT_TRUE(memory.begin_launch(frees));
  EXPECT_FALSE(memory.begin_launch(frees));
}

TEST(Tables, CaptureIsLikeABaselineOnlyIfNothingButItsWordsDiffer) {
  const auto node_with = [](uint32_t function, uint32_t grid) {
    return record::NodeAdded{
        .node = node_of(GraphId{grid}, 0),
        .params = share(KernelNode{.function = StringId{function}, .grid = {.x = grid}})};
  };
  const record::NodeAdded first = node_with(1, 1);
  std::optional<CaptureBaseline> baseline = CaptureBaseline::of(std::array{&first}, {});
  if (!baseline) FAIL();
  const record::NodeAdded larger = node_with(1, 5);
  const record::NodeAdded other = node_with(2, 1);
  EXPECT_EQ(baseline->compare(std::array{&larger}).value_or(record::Recaptured()).differences.at(0).words,
            (std::vector<int64_t>{1, 4}));
  EXPECT_FALSE(baseline->compare(std::array{&other}));
}

}  // namespace
}  // namespace ctrace::injection
