// --counters, on the stand-in's imagined counters.
#include <gmock/gmock.h>

#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;

TEST_F(Library, CountersAreSampledFromBeforeTheFirstSampleAndLeaveOutTheTimeBefore) {
  const Process process = trace("basic", {"CUPTI_TRACE_COUNTERS=5us"});
  const std::vector<CounterSample>& samples = process.device.counters.at(0);
  EXPECT_LE(samples.front().start, process.device.launches.at(sampled_launches(process).at(0)).start);
  for (const CounterSample& one : samples) {
    ASSERT_EQ(std::tuple(one.duration, one.bytes_read, one.bytes_written, one.sm_active, one.tensor_active),
              std::tuple(5000, 5'000'000, 1'250'000, 8000, 1000));
  }
  EXPECT_THAT(process.status.notices, testing::IsEmpty());
}

TEST_F(Library, CountersAreNotTouchedUnlessAskedFor) {
  const Process process = trace("basic", {"STANDIN_PM_ENABLE=26"});
  EXPECT_THAT(process.device.counters, testing::IsEmpty());
  EXPECT_THAT(process.status.notices, testing::IsEmpty());
}

TEST_F(Library, CountersThatAreRefusedAreExplainedAndAllElseIsRecorded) {
  const Process process = trace("basic", {"CUPTI_TRACE_COUNTERS=on", "STANDIN_PM_ENABLE=35"});
  EXPECT_THAT(outcome_.err,
              testing::AllOf(HasSubstr("hardware counters are not sampled"), HasSubstr("run as root")));
  EXPECT_THAT(sampled_launches(process), testing::Not(testing::IsEmpty()));
  EXPECT_THAT(losses(process), testing::IsEmpty());
}

}  // namespace
}  // namespace ctrace::test
