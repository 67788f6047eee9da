#include "injection/origins/annotations.h"

#include <gtest/gtest.h>

#include <thread>

namespace ctrace::injection {
namespace {

TEST(Annotations, EachDomainHasItsOwnDepth) {
  const Domain other = intern_annotation_text("other");
  EXPECT_EQ(push_range(nullptr, "a"), 0);
  EXPECT_EQ(push_range(other, "b"), 0);
  EXPECT_EQ(push_range(nullptr, "c"), 1);
  EXPECT_EQ(pop_range(other), 0);
  EXPECT_EQ(pop_range(other), -1);
  EXPECT_EQ(pop_range(nullptr), 1);
  EXPECT_EQ(pop_range(nullptr), 0);
}

TEST(Annotations, PathHoldsOwnRangesHoweverManyOtherThreadsHaveOpen) {
  std::jthread([] {
    for (int i = 0; i < 100; ++i) start_range(nullptr, "request");
  }).join();
  EXPECT_EQ(current_range_path(), 0);
  const uint64_t own = start_range(nullptr, "step");
  EXPECT_EQ(current_range_path(), range_path_below(0, "step"));
  end_range(own);
  EXPECT_EQ(current_range_path(), 0);
}

}  // namespace
}  // namespace ctrace::injection
