#include "injection/output/metrics.h"

#include <gmock/gmock.h>

#include "tests/support/subprocess.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;

std::string written_metrics(const TemporaryFolder& folder) {
  injection::Recorder recorder;
  injection::Metrics metrics(recorder, folder / "m.prom");
  metrics.note_instantiated(ExecutableId{2}, "a \"b\"\\\n.py:3");
  for (const Nanoseconds time : {10'000, 10'001}) {
    metrics.note_launch(ExecutableId{2}, Correlation{1}, recorder.now());
    metrics.note_replay(ExecutableId{2}, Correlation{1}, time);
  }
  metrics.write(/*is_running=*/true);
  return read_file(folder / "m.prom");
}

TEST(Metrics, LabelsAreEscapedAndBucketsTakeInTheirBound) {
  const std::string text = written_metrics(TemporaryFolder());
  EXPECT_THAT(text, HasSubstr(R"(graph="2",source="a \"b\"\\\n.py:3",le="1e-05"} 1)"));
  EXPECT_THAT(text, HasSubstr(R"(le="2.5e-05"} 2)"));
  EXPECT_THAT(text, testing::ContainsRegex("oldest_unfinished_replay_seconds[^ ]* 0\n"));
}

TEST(Metrics, PassPromtool) {
  const char* promtool = std::getenv("CTRACE_TEST_PROMTOOL");
  if (promtool == nullptr) GTEST_SKIP() << "needs CTRACE_TEST_PROMTOOL";
  const Outcome outcome =
      run({.words = {promtool, "check", "metrics"}, .input = written_metrics(TemporaryFolder())});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
}  // namespace ctrace::test
