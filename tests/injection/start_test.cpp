// What a start takes, and what a start that fails gives back.
#include <gmock/gmock.h>

#include "injection/cupti/functions.h"
#include "injection/host/locks.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using namespace injection;

TEST_F(Library, StartThatSucceedsKeepsCupti) {
  trace("asks-for-cupti");
  EXPECT_EQ(outcome_.out, "in use\ndone\n");
}

TEST_F(Library, StartThatFailsLeavesCuptiFreeForOtherTools) {
  const Process process =
      trace("asks-for-cupti", {"STANDIN_REFUSED_KIND=" + std::to_string(CUPTI_ACTIVITY_KIND_MEMSET)});
  EXPECT_EQ(outcome_.out, "free\ndone\n");
  EXPECT_FALSE(process.was_traced());
  EXPECT_EQ(process.status.notices.size(), 1);
}

TEST_F(Library, StartThatFailsRecordsNoRanges) {
  const Process process =
      trace("marks-ranges", {"STANDIN_REFUSED_KIND=" + std::to_string(CUPTI_ACTIVITY_KIND_MEMSET),
                             "NVTX_INJECTION64_PATH=" + (kTracerFolder / "lib/libcupti_trace.so").string()});
  EXPECT_THAT(process.host.annotations, testing::IsEmpty());
}

TEST(Quirks, FollowTheVersionsOnWhichEachFaultWasSeen) {
  const auto flags = [](uint32_t number) {
    const Quirks quirks = quirks_of(version_of_cupti(number));
    return std::array{quirks.switching_is_untried, quirks.flush_spoils_running_replays,
                      quirks.refused_launch_crashes, quirks.timing_peer_copies_faults};
  };
  EXPECT_EQ(flags(24), (std::array{true, true, true, false}));   // 12.6
  EXPECT_EQ(flags(26), (std::array{false, true, true, false}));  // 12.8
  EXPECT_EQ(flags(130001), (std::array{false, false, true, true}));
  EXPECT_EQ(flags(130100), (std::array{false, false, true, true}));
  EXPECT_EQ(flags(130201), (std::array{false, false, false, false}));
  EXPECT_EQ(flags(130300), (std::array{false, false, false, false}));
}

TEST(LockOrderDeathTest, LockThatStandsNoLaterThanAHeldOneAborts) {
  note_acquisition(Lock::kGate);
  note_acquisition(Lock::kWindows);
  EXPECT_EXIT(note_acquisition(Lock::kAnnotations), testing::KilledBySignal(SIGABRT), "");
  EXPECT_EXIT(note_acquisition(Lock::kWindows), testing::KilledBySignal(SIGABRT), "");
  note_release(Lock::kWindows);
  note_acquisition(Lock::kAnnotations);
  note_release(Lock::kAnnotations);
  note_release(Lock::kGate);
}

}  // namespace
}  // namespace ctrace::test
