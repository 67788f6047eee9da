// What `check` reports for a process that died, and for graphs that are rebuilt, on synthetic recordings.
#include <gmock/gmock.h>

#include <csignal>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr Nanoseconds kMillisecond = 1'000'000;

struct Death {
  Nanoseconds usual_replay = kMillisecond;  // 0 if there has been none
  Nanoseconds wait = 0;
  uint32_t signal = SIGKILL;
  bool is_behind_replay = true;
};

Outcome check_of(const Death& death) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  const ExecutableId executable = program.build(chain_of(2, 2));
  if (death.usual_replay != 0) program.launch(executable, death.usual_replay);
  program.synchronize();
  program.die_in("cudaStreamSynchronize", death.wait, death.signal,
                 death.is_behind_replay ? executable : ExecutableId{});
  return run_command({"check", "a"}, folder.path());
}

TEST(Verdicts, ReplayIsStuckAfterASecondAndTenTimesItsSlowest) {
  EXPECT_EQ(check_of({.wait = 1100 * kMillisecond}).status, 1);
  EXPECT_EQ(check_of({.wait = 900 * kMillisecond}).status, 0);
  EXPECT_EQ(check_of({.usual_replay = 0, .wait = 1100 * kMillisecond}).status, 1);
  EXPECT_EQ(check_of({.usual_replay = 500 * kMillisecond, .wait = 5100 * kMillisecond}).status, 1);
  EXPECT_EQ(check_of({.usual_replay = 500 * kMillisecond, .wait = 4900 * kMillisecond}).status, 0);
}

TEST(Verdicts, SampleThatHangsNamesItsFirstNodeWithoutATime) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  const std::array<Synthetic::Span, 2> ended = {{{0, 1000}, {1000, 1000}}};
  program.launch_by_node(program.build(chain_of(5, 5)), ended);
  program.die_in("cudaStreamSynchronize", 2000 * kMillisecond, SIGKILL);
  EXPECT_THAT(run_command({"check", "a"}, folder.path()).out,
              AllOf(HasSubstr("the first node not seen to finish is node 2 of graph 1 "),
                    Not(HasSubstr("node 3 of")), HasSubstr("--locate")));
}

TEST(Verdicts, AnyOtherWaitInterruptedByAKillIsOnlyMentioned) {
  const Outcome outcome =
      check_of({.wait = 60'000 * kMillisecond, .signal = SIGTERM, .is_behind_replay = false});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("no findings\nchecked: 1 graph and 1 launch\n"), HasSubstr("signal 15"),
                    HasSubstr("whether cudaStreamSynchronize would have returned")));
}

TEST(Verdicts, CrashInAWaitIsAnErrorButAnAbortIsNot) {
  EXPECT_EQ(check_of({.wait = kMillisecond, .signal = SIGSEGV}).status, 1);
  EXPECT_EQ(check_of({.wait = kMillisecond, .signal = SIGABRT}).status, 0);
}

TEST(Verdicts, LaunchesOfAllExecutablesOfAGraphCountForItsBuild) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  program.set_origin("model.py", 1);
  for (uint32_t step = 0; step < 20; ++step) {
    const ExecutableId first = program.build(chain_of(2, 2));
    const ExecutableId second{1000 + step};
    program.write(record::Instantiated{.stamp = program.call("cudaGraphInstantiate"),
                                       .graph = GraphId{number(first) - 1},
                                       .executable = second});
    for (const ExecutableId executable : {first, first, second, second, second})
      program.launch(executable, 1000);
    for (const ExecutableId executable : {first, second})
      program.write(record::ExecutableDestroyed{.stamp = program.call("cudaGraphExecDestroy"),
                                                .executable = executable});
  }
  program.finish();
  EXPECT_THAT(
      run_command({"check", "a"}, folder.path()).out,
      AllOf(HasSubstr("built 20 times, and launched only 5.0 times per build"), Not(HasSubstr("pad sizes"))));
}

}  // namespace
}  // namespace ctrace::test
