// What `diff` makes of noise, of layers and of whole steps.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class DiffVerdicts : public testing::Test {
 protected:
  static constexpr Nanoseconds kReplay = 1'000'000;

  // One launch in ten is sampled. All ten nodes take equally long, but for `extra` in the fourth.
  void record(const std::string& name, const std::function<Nanoseconds(int)>& replay, Nanoseconds extra = 0,
              int launches = 200, const std::string& fourth = "kernel_3") const {
    Synthetic program(folder_ / (name + ".ctrace"));
    std::vector<Synthetic::Kernel> kernels = chain_of(10, 10);
    kernels[3].name = fourth;
    program.set_origin("/app/model.py", 7);
    const ExecutableId graph = program.build(kernels);
    for (int i = 0; i < launches; ++i) {
      const Nanoseconds node = (replay(i) + (Nanoseconds{i % 7} * 100)) / 10;
      std::vector<Synthetic::Span> spans(10);
      for (Nanoseconds at = 0; Synthetic::Span& span : spans) {
        span = {.start = (at * node) + (at > 3 ? extra : 0), .duration = node + (at == 3 ? extra : 0)};
        ++at;
      }
      i % 10 == 5 ? program.launch_by_node(graph, spans) : program.launch(graph, (10 * node) + extra);
      program.synchronize();
    }
    program.finish();
  }
  static auto steady(double factor) {
    return [factor](int) { return static_cast<Nanoseconds>(factor * kReplay); };
  }
  // 11% slower from that launch on.
  static auto slower_from(int launch) {
    return [launch](int i) { return i < launch ? kReplay : kReplay * 111 / 100; };
  }
  [[nodiscard]] Outcome diff(std::vector<std::string> words) const {
    words.insert(words.begin(), "diff");
    return run_command(words, folder_.path());
  }

  TemporaryFolder folder_;
};

TEST_F(DiffVerdicts, TimesThatMoveBetweenTwoLevelsAreNoSlowdown) {
  record("a", slower_from(130));
  record("b", slower_from(70));
  const Outcome outcome = diff({"a", "b"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("cannot tell"), HasSubstr("varied between 1.00 ms and 1.11 ms"),
                                 Not(HasSubstr("  slower:"))));
}

TEST_F(DiffVerdicts, SmallSteadyChangeIsUnderTheThreshold) {
  record("a", steady(1));
  record("b", steady(1.025));
  const Outcome outcome = diff({"a", "b"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("under the threshold"), HasSubstr("+2.5%")));
  EXPECT_EQ(diff({"a", "b", "--threshold", "2%"}).status, 1);
}

TEST_F(DiffVerdicts, SeventyThreeLaunchesAreEnough) {
  record("a", steady(1), 0, 73);
  record("b", steady(1), 0, 73);
  EXPECT_EQ(diff({"a", "b", "--fail-on", "slowdown"}).status, 0);
}

TEST_F(DiffVerdicts, SeveralRunsOnEachSideTellOneSlowRunFromASlowdown) {
  for (const auto& [name, factor] :
       std::map<std::string, double>{{"a", 1}, {"b", 1.01}, {"c", 1}, {"odd", 1.1}, {"x", 1.1}, {"y", 1.11}})
    record(name, steady(factor));
  EXPECT_EQ(diff({"--before", "a", "b", "--after", "c", "odd", "a"}).status, 0);
  EXPECT_EQ(diff({"--before", "a", "b", "c", "--after", "odd", "x", "y"}).status, 1);
  const Outcome one_side = diff({"--before", "a", "b"});
  EXPECT_EQ(one_side.status, 2);
  EXPECT_THAT(one_side.err, HasSubstr("--after"));
}

TEST_F(DiffVerdicts, RunThatIsNamedTwiceCountsOnce) {
  record("a", slower_from(130));
  record("b", slower_from(70));
  const Outcome outcome = diff({"--before", "a", "a.ctrace", "--after", "b", "./b"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, diff({"a", "b"}).out);
}

TEST_F(DiffVerdicts, StepsOfOneKindEachKeepTheirNoise) {
  const fs::path run = fixture("mistakes/torch_graph_per_length");
  const nlohmann::json steps = nlohmann::json::parse(diff({run, run, "--format=json"}).out).at("steps").at(0);
  EXPECT_NE(steps["noise ns"], 0);
  EXPECT_LT(steps["before ns"], 500'000);
}

TEST_F(DiffVerdicts, SharedGpuMakesNoRunFaster) {
  EXPECT_THAT(diff({fixture("mistakes/rebuilt_each_step_fixed"), fixture("mistakes/rebuilt_each_step")}).out,
              AllOf(HasSubstr("another process"), Not(HasSubstr("faster"))));
}

TEST_F(DiffVerdicts, LastLineSaysWhatBecameOfTheSteps) {
  EXPECT_THAT(diff({fixture("models/train_compiled-warm"), fixture("models/train_compiled")}).out,
              HasSubstr("\ncannot tell whether steps are slower"));
  record("a", steady(1));
  record("b", steady(1), 100'000);
  EXPECT_THAT(diff({"a", "b"}).out, testing::EndsWith("\nsteps are slower\n"));
}

TEST_F(DiffVerdicts, SlowerKernelIsNamedWithItsLineAndTimes) {
  record("a", steady(1));
  record("b", steady(1), 100'000);
  const Outcome outcome = diff({"a", "b"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("model.py:7"), HasSubstr("kernel_3"), HasSubstr("100 us -> 200 us")));
}

TEST_F(DiffVerdicts, UnlikeKernelsAreNeverPaired) {
  record("a", steady(1), 0, 200, "reduce_kernel");
  record("b", steady(1), 2'000'000, 200, "sm90_xmma_gemm");
  EXPECT_THAT(diff({"a", "b"}).out,
              AllOf(HasSubstr("removed node"), HasSubstr("added node"), Not(HasSubstr("changed node"))));
}

TEST_F(DiffVerdicts, StepsGiveTheVerdictIfManyShortLivedGraphsBecameOne) {
  const auto record_graphs = [&](const std::string& name, int graphs, Nanoseconds replay) {
    Synthetic program(folder_ / (name + ".ctrace"));
    std::vector<ExecutableId> all;
    all.reserve(graphs);
    for (int i = 0; i < graphs; ++i) all.push_back(program.build(chain_of(10, 10)));
    for (int i = 0; i < 60; ++i) {
      program.launch(all[i % graphs], replay);
      program.synchronize();
    }
    program.finish();
  };
  record_graphs("many", 20, kReplay);
  record_graphs("one", 1, kReplay / 2);
  record_graphs("slow", 1, kReplay * 3);
  const Outcome faster = diff({"many", "one", "--fail-on=slowdown"});
  EXPECT_EQ(faster.status, 0) << faster.out;
  EXPECT_THAT(faster.out, HasSubstr("faster: step"));
  EXPECT_EQ(diff({"many", "slow", "--fail-on=slowdown"}).status, 1);
}

TEST_F(DiffVerdicts, RemovedGraphDoesNotExcuseARareGraphThatCannotBeJudged) {
  const auto record_run = [&](const std::string& name, Nanoseconds prefill_time, bool has_third) {
    Synthetic program(folder_ / (name + ".ctrace"));
    const ExecutableId prefill = program.build(chain_of(30, 30));
    const ExecutableId decode = program.build(chain_of(10, 10));
    const ExecutableId third = has_third ? program.build(chain_of(3, 3)) : decode;
    for (int i = 0; i < 100; ++i) {
      program.launch(i % 25 == 0 ? prefill : decode, i % 25 == 0 ? prefill_time : kReplay);
      program.synchronize();
    }
    if (has_third) program.launch(third, 500 * kReplay);
    program.finish();
  };
  record_run("a", 20 * kReplay, true);
  record_run("b", 60 * kReplay, false);
  const Outcome outcome = diff({"a", "b", "--fail-on=slowdown"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, HasSubstr("too few replays"));
}

TEST_F(DiffVerdicts, EagerRunIsComparedWithAGraphedOneByItsSteps) {
  const Outcome outcome = diff({fixture("models/eager"), fixture("models/compiled")});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("faster: step"),
                                 HasSubstr("graphs run in 0 of 199 steps before, and in 48 of 48 after")));
}

TEST_F(DiffVerdicts, TwoRunsOfOneProgramOnAGpuAreNeverSlower) {
  for (const auto& [one, other] :
       std::map<std::string, std::string>{{"decode-plain", "decode-plain-again"},
                                          {"models/compiled", "models/compiled-warm"},
                                          {"models/train_compiled", "models/train_compiled-warm"}}) {
    EXPECT_EQ(diff({fixture(one), fixture(other)}).status, 0) << one;
    EXPECT_EQ(diff({fixture(other), fixture(one)}).status, 0) << other;
  }
}

// Runs of tests/gpu/decode_variants.py in which the blocks are recorded as modules.
TEST_F(DiffVerdicts, BlockOfAnotherClassRenumbersTheLaterOnesAndIsNoChangeOfLayers) {
  const Outcome outcome =
      run_command({"diff", fixture("decode-modules-plain"), fixture("decode-modules-changed")});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("added node 131 "), HasSubstr("[Changed]"),
                                 Not(HasSubstr("Block#16")), Not(HasSubstr("Changed: "))));
}

}  // namespace
}  // namespace ctrace::test
