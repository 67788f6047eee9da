// Totals over rebuilds, where the tracer overhead of a single build is overestimated.
#include "analysis/findings/builds.h"

#include <gmock/gmock.h>

#include "tests/support/standin.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using RebuildTotals = WithStandin;

// Of builds that take 20 us each and follow each other without a pause.
SeriesTotals totals_with_overheads(std::initializer_list<Nanoseconds> overheads) {
  Series series;
  Moment now;
  for (const Nanoseconds overhead : overheads) {
    const Moment began = now;
    ++now.sequence;
    now.time += 20'000;
    now.own_time += overhead;
    series.builds.push_back({.began = began, .ready = now, .executable = nullptr, .graph = GraphId{}});
  }
  return totals_of(Process(), series).value_or(SeriesTotals());
}

TEST_F(RebuildTotals, OverestimateInOneBuildOffsetsTheUnderestimatesInOthers) {
  const SeriesTotals totals = totals_with_overheads({0, 2'000, 31'000, 2'000});
  EXPECT_EQ(totals.builds, 4);
  EXPECT_EQ(totals.cost, 25'000);
  EXPECT_EQ(totals.span, 25'000);
}

TEST_F(RebuildTotals, AreNeverNegative) {
  const SeriesTotals totals = totals_with_overheads({0, 31'000});
  EXPECT_EQ(totals.builds, 2);
  EXPECT_EQ(totals.cost, 0);
  EXPECT_EQ(totals.span, 0);
}

TEST_F(RebuildTotals, StoredOnesAreNeverNegative) {
  Synthetic program(folder_ / "rebuilds.ctrace");
  program.write(record::BuildTotals{.builds = 2, .cost = -11'000, .span = -9'000});
  program.finish();
  const Process process = load_one(folder_ / "rebuilds");
  ASSERT_EQ(process.coverage.build_totals.size(), 1);
  EXPECT_EQ(process.coverage.build_totals.begin()->second.cost, 0);
  EXPECT_EQ(process.coverage.build_totals.begin()->second.span, 0);
}

}  // namespace
}  // namespace ctrace::test
