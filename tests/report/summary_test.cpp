#include "report/summary.h"

#include <gmock/gmock.h>

#include "analysis/statistics.h"
#include "analysis/units.h"
#include "report/text.h"
#include "tests/support/expected.h"
#include "tests/support/queries.h"

namespace ctrace::test {
namespace {

std::string summary_of(const std::string& name) {
  const fs::path recording = fixture(name);
  const Trace trace = load(recording);
  return summary_text(trace, overview_of(trace), diagnose(trace));
}

TEST(Summary, NamesGraphsLaunchesTimesAndFailures) {
  expect_text("reports: run's summary of the example", summary_of("example"));
  expect_text("reports: run's summary with an unexplained failure",
              summary_of("mistakes/malloc_after_other_error"));
}

TEST(Summary, SaysThatTheGpuIdlesAlthoughGraphsHaveItsWork) {
  EXPECT_THAT(summary_of("advice/jax-callback"),
              testing::ContainsRegex("the GPU is idle for [5-9][0-9][.][0-9]%"));
  EXPECT_THAT(summary_of("advice/jax-callback"), testing::HasSubstr("cupti-trace advise"));
  EXPECT_THAT(summary_of("light/known-times"), testing::Not(testing::HasSubstr("cupti-trace advise")));
  // The light engine cannot tell eager work from an idle GPU.
  const Trace trace = load(fixture("advice/jax-callback"));
  Overview overview = overview_of(trace);
  overview.coverage.lacks_eager_times = true;
  EXPECT_THAT(overview_text(trace, overview), testing::Not(testing::HasSubstr("idle")));
}

TEST(Summary, NamesWhatAKillLost) {
  expect_text("reports: run's summary of a killed process", summary_of("killed"));
}

TEST(Statistics, PercentilesAreMeasuredValues) {
  std::vector<Nanoseconds> values;
  for (Nanoseconds value = 200; value > 0; --value) values.push_back(value);
  const Distribution distribution = distribution_of(values);
  EXPECT_EQ(std::tuple(distribution.min, distribution.median, distribution.p99, distribution.max),
            std::tuple(1, 100, 198, 200));
}

TEST(Text, NumbersAreShort) {
  EXPECT_EQ(duration_text(999), "999 ns");
  EXPECT_EQ(duration_text(999'600), "1.00 ms");
  EXPECT_EQ(duration_text(14'349), "14.3 us");
  EXPECT_EQ(size_text(768U << 10U), "768 KiB");
  EXPECT_EQ(size_text(1536), "1.50 KiB");
  EXPECT_EQ(count_text(1'234'567, "launch", "launches"), "1,234,567 launches");
}

TEST(Text, ProgramsTextCannotSteerTheTerminal) {
  EXPECT_EQ(printable("\x1b[2J caf\xc3\xa9 \xc2\x9b \xff\n"), "\\x1b[2J caf\xc3\xa9 \\xc2\\x9b \\xff\\x0a");
}

}  // namespace
}  // namespace ctrace::test
