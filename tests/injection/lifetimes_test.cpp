// Memory that goes away under a graph without any CUDA call, against the stand-in.
#include <gmock/gmock.h>

#include "analysis/findings/diagnosis.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Lifetimes : public Library {
 protected:
  std::vector<std::string> findings_of(const std::string& script) {
    fs::remove_all(folder_ / "out.ctrace");
    trace_.processes = {trace(script, {"CUPTI_TRACE_EXPORT=none"})};
    std::vector<std::string> found;
    for (const Finding& finding : diagnose(trace_).findings)
      found.push_back(std::string(name_of(finding.severity)) + " " + std::string(finding.id) + ": " +
                      finding.message);
    return found;
  }

  Trace trace_;
};

TEST_F(Lifetimes, DroppedTensorIsFoundAndOtherAllocationsAreNotRecorded) {
  EXPECT_THAT(findings_of("drops-a-tensor"),
              ElementsAre(HasSubstr("error stale-pointer: a tensor was freed")));
  const Evidence& evidence = trace_.processes.front().evidence;
  EXPECT_EQ(evidence.all<record::BlockReleased>().size(), 1);
  EXPECT_EQ(evidence.all<record::BlockHeld>().size(), 1);
  EXPECT_THAT(outcome_.out, HasSubstr("reported 1024\n"));
}

TEST_F(Lifetimes, CapturesOwnTemporariesAndLaterTensorsAreNoFinding) {
  EXPECT_THAT(findings_of("drops-a-temporary"), IsEmpty());
  EXPECT_THAT(findings_of("drops-a-later-tensor"), IsEmpty());
}

TEST_F(Lifetimes, TensorThatOutlivesItsGraphIsNotRecorded) {
  EXPECT_THAT(findings_of("rebuilds-around-a-tensor"), ElementsAre(HasSubstr("recapture-churn")));
  EXPECT_THAT(trace_.processes.front().evidence.all<record::BlockReleased>(), IsEmpty());
}

TEST_F(Lifetimes, AllocationThatRepeatsIsNotedOnlyOnRequestButItsReleaseAlways) {
  for (const std::string wish : {"off", "on"}) {
    fs::remove_all(folder_ / "out.ctrace");
    const Process process =
        trace("drops-a-usual-tensor", {"CUPTI_TRACE_FINISH=off", "CUPTI_TRACE_ALLOCATION_LINES=" + wish});
    EXPECT_EQ(process.evidence.all<record::BlockReleased>().size(), 1);
    EXPECT_EQ(process.evidence.all<record::BlockReleased>().at(0).block.after != 0, wish == "on");
  }
}

TEST_F(Lifetimes, HostMemoryIsAFindingOnlyOnceItIsGone) {
  EXPECT_THAT(findings_of("copies-live-memory"), IsEmpty());
  if (kSanitized != nullptr) GTEST_SKIP() << "sanitizers have their own heap and stacks";
  EXPECT_THAT(findings_of("copies-dead-memory"),
              ElementsAre(HasSubstr("whose function returned"), HasSubstr("host memory that was freed")));
}

}  // namespace
}  // namespace ctrace::test
