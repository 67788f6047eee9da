// The gate's rules, one by one. A slot stands for a thread, so most tests need only their own.
#include "injection/cupti/gate.h"

#include <gmock/gmock.h>

#include <future>

namespace ctrace::injection {
namespace {

using Access = Gate::Access;
using Timing = Gate::Timing;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Address kStream{0x10};
constexpr Address kOtherStream{0x20};

std::vector<std::string> calls_to_cupti;

CUptiResult note(const char* call) {
  calls_to_cupti.emplace_back(call);
  return CUPTI_SUCCESS;
}

class GateRules : public testing::Test {
 protected:
  GateRules() {
    cupti_.enable_activity = [](CUpti_ActivityKind) { return note("graph level"); };
    cupti_.disable_activity = [](CUpti_ActivityKind) { return note("node level"); };
    cupti_.flush = [](uint32_t) { return note("flush"); };
    gate_.start_graph_level_timing();
    calls_to_cupti.clear();
  }

  bool launch(Gate::Slot& slot, Timing wish, Address stream = kStream) {
    gate_.begin_access(slot, Access::kRead);
    return gate_.begin_launch(slot, wish, stream);
  }

  void flush() {
    gate_.begin_access(third_, Access::kRead);
    gate_.flush_if_harmless(third_);
    gate_.end_access(third_);
  }

  Cupti cupti_;
  Recorder recorder_;
  Gate gate_{cupti_, recorder_};
  Gate::Slot& first_ = gate_.add_thread();
  Gate::Slot& second_ = gate_.add_thread();
  Gate::Slot& third_ = gate_.add_thread();
};

TEST_F(GateRules, LastLaunchOutSwitchesBackToGraphLevelTiming) {
  EXPECT_TRUE(launch(first_, Timing::kNodeLevel));
  EXPECT_TRUE(launch(second_, Timing::kAny));
  gate_.end_access(first_);
  EXPECT_THAT(calls_to_cupti, ElementsAre("node level"));
  gate_.end_access(second_);
  EXPECT_THAT(calls_to_cupti, ElementsAre("node level", "graph level"));
}

TEST_F(GateRules, SampleIsPutOffDuringAnotherLaunchOrAnInstantiation) {
  EXPECT_FALSE(launch(first_, Timing::kAny));
  EXPECT_FALSE(launch(second_, Timing::kNodeLevel));
  gate_.end_access(first_);
  gate_.end_access(second_);
  gate_.begin_access(first_, Access::kInstantiate);
  EXPECT_FALSE(launch(second_, Timing::kNodeLevel));
  EXPECT_THAT(calls_to_cupti, IsEmpty());
}

TEST_F(GateRules, InstantiationBesideAStuckSampleEndsGraphLevelTiming) {
  launch(first_, Timing::kNodeLevel);
  gate_.begin_access(second_, Access::kInstantiate);
  gate_.end_access(second_);
  gate_.end_access(first_);
  EXPECT_FALSE(gate_.uses_graph_level_timing());
  EXPECT_TRUE(launch(first_, Timing::kGraphLevel));
  EXPECT_THAT(calls_to_cupti, ElementsAre("node level"));
}

TEST_F(GateRules, ThreadThatEndsInASampleLeavesNothingBehind) {
  launch(first_, Timing::kNodeLevel);
  gate_.remove_thread(first_);
  EXPECT_THAT(calls_to_cupti, ElementsAre("node level", "graph level"));
  EXPECT_EQ(&gate_.add_thread(), &first_);
}

TEST_F(GateRules, FlushIgnoresBusyStreamsWhereItSpoilsNothing) {
  launch(first_, Timing::kAny);
  gate_.end_access(first_);
  flush();
  EXPECT_THAT(calls_to_cupti, ElementsAre("flush"));
}

TEST_F(GateRules, FlushThatWouldSpoilAReplayIsMadeAtTheLastWait) {
  cupti_.quirks.flush_spoils_running_replays = true;
  for (const Address stream : {kStream, kOtherStream}) {
    launch(first_, Timing::kAny, stream);
    gate_.end_access(first_);
  }
  flush();
  gate_.note_wait(first_, kStream);
  EXPECT_THAT(calls_to_cupti, IsEmpty());
  gate_.note_wait(first_, kOtherStream);
  gate_.note_wait(first_, std::nullopt);
  EXPECT_THAT(calls_to_cupti, ElementsAre("flush"));
}

TEST_F(GateRules, WaitForAStreamCoversTheLaunchesThatItHasJoined) {
  constexpr Address kEvent{0x30};
  cupti_.quirks.flush_spoils_running_replays = true;
  for (const bool launches_again : {true, false}) {
    launch(first_, Timing::kAny);
    gate_.end_access(first_);
    gate_.note_event(kEvent, kStream, /*awaited=*/false);
    gate_.note_event(kEvent, kOtherStream, /*awaited=*/true);
    if (launches_again) launch(first_, Timing::kAny);
    gate_.end_access(first_);
    flush();
    gate_.note_wait(first_, kOtherStream);
    EXPECT_EQ(calls_to_cupti.size(), launches_again ? 0 : 1);
  }
}

TEST_F(GateRules, SampleIsFlushedAtTheNextWaitOnly) {
  gate_.note_wait(first_, kStream);
  gate_.flush_at_next_wait();
  gate_.note_wait(first_, kStream);
  gate_.note_wait(first_, kStream);
  EXPECT_THAT(calls_to_cupti, ElementsAre("flush"));
}

TEST_F(GateRules, FlushAtAWaitGivesWayToAWriter) {
  cupti_.quirks.flush_spoils_running_replays = true;
  gate_.require_table_lock();
  launch(first_, Timing::kAny);
  gate_.end_access(first_);
  flush();
  gate_.begin_access(second_, Access::kDestroy);
  gate_.note_wait(first_, std::nullopt);
  EXPECT_THAT(calls_to_cupti, IsEmpty());
  gate_.end_access(second_);
  gate_.note_wait(first_, std::nullopt);
  EXPECT_THAT(calls_to_cupti, ElementsAre("flush"));
}

// It must not have begun within 50 ms, which a slow machine can only make more likely.
TEST_F(GateRules, WriterWaitsForALaunchThatBeganBeforeTheLockWasRequired) {
  launch(first_, Timing::kAny);
  gate_.require_table_lock();
  const auto writer = std::async(std::launch::async, [&] { gate_.begin_access(second_, Access::kDestroy); });
  EXPECT_EQ(writer.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  gate_.end_access(first_);
}

TEST_F(GateRules, OtherThreadsAreHeldFromExitUntilTheGateReopens) {
  gate_.close_for_exit();
  gate_.enter_call(first_);  // the exiting thread goes on
  const auto other = std::async(std::launch::async, [&] { gate_.enter_call(gate_.add_thread()); });
  EXPECT_EQ(other.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  gate_.reopen_after({});
}

}  // namespace
}  // namespace ctrace::injection
