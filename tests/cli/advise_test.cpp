// `advise`, on recordings from a GPU and on synthetic programs. The latter show that a gain is worked out as
// docs/advice.md says, not that a GPU bears it out.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/advice/advice.h"
#include "analysis/gpu_requests.h"
#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Advise : public testing::Test {
 protected:
  static constexpr Nanoseconds kUs = 1000;
  static constexpr uint64_t kMiB = 1U << 20U;

  static nlohmann::json of(const fs::path& recording) {
    const Outcome outcome = run_command({"advise", "--format=json", recording});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }
  static std::vector<std::string> ids(const nlohmann::json& list) {
    std::vector<std::string> found;
    for (const auto& item : list["advice"]) found.push_back(item["id"]);
    return found;
  }
  static double gain_us(const nlohmann::json& item) { return item["gain"]["step ns"].get<double>() / kUs; }
  static std::vector<std::string> evidence(const nlohmann::json& item) { return item["evidence"]; }

  // Each step ends with a wait.
  nlohmann::json after_steps(int count, const std::function<void(int)>& step) {
    for (int i = 0; i < count; ++i) {
      step(i);
      program_.set_origin("/app/loop.py", 90);
      program_.synchronize();
    }
    program_.finish();
    return of(folder_ / "a.ctrace");
  }
  // 20 kernels of 5 us, of which the host launches one every 41 us.
  void run_slowly(uint32_t line, uint32_t grid = 1) {
    program_.set_origin("/app/loop.py", line);
    for (int i = 0; i < 20; ++i) {
      program_.pause(i == 0 ? 0 : 40 * kUs);
      program_.run_eagerly("kernel_" + std::to_string(i), 5 * kUs, grid);
    }
  }
  ExecutableId capture(const Synthetic::Capture& how = {}, uint32_t nodes = 20) {
    program_.set_origin("/app/loop.py", 10);
    std::vector<Synthetic::Kernel> kernels = chain_of(nodes, nodes);
    kernels[0].grid = std::max(static_cast<uint32_t>(3 * how.size), 1U);
    return program_.build(kernels, how);
  }
  void replay(ExecutableId executable, Nanoseconds duration) {
    program_.set_origin("/app/loop.py", 20);
    program_.launch(executable, duration);
  }

  TemporaryFolder folder_;
  Synthetic program_{folder_ / "a.ctrace"};
};

TEST_F(Advise, ServerIsToldWhichSizeToAddAndWhereItsGraphsBreak) {
  const nlohmann::json list = of(fixture("models/server"));
  ASSERT_THAT(ids(list), ElementsAre("graph-break", "eager-fallback"));
  EXPECT_EQ(list["advice"][0]["function"], "attention");
  EXPECT_EQ(list["advice"][1]["message"], "14 of 100 steps fall back to eager launches");
  EXPECT_THAT(list["advice"][1]["change"], HasSubstr("add 48 to"));
}

TEST_F(Advise, LongKernelWithFewBlocksIsNamedUnlessAnotherRunsBesideIt) {
  const auto advice_for = [&](const std::string& name, uint32_t grid, Nanoseconds second_start) {
    Synthetic program(folder_ / name, {}, "NVIDIA H100 80GB HBM3");
    program.set_origin("/app/loop.py", 10);
    std::vector<Synthetic::Kernel> kernels = {{.name = "scan", .grid = grid}, {.name = "gemm", .grid = 1000}};
    if (second_start != 0) kernels[1].after = {0};
    const ExecutableId executable = program.build(kernels);
    for (int step = 0; step < 30; ++step) {
      program.launch_by_node(executable,
                             std::vector<Synthetic::Span>{{0, 660 * kUs}, {second_start, 500 * kUs}});
      program.synchronize();
    }
    program.finish();
    return of(folder_ / name);
  };
  const nlohmann::json list = advice_for("few.ctrace", 4, 660 * kUs);
  ASSERT_THAT(ids(list), ElementsAre("small-grid"));
  EXPECT_THAT(list["advice"][0]["message"], HasSubstr("can use only 4 of the GPU's 132 SMs"));
  EXPECT_NEAR(gain_us(list["advice"][0]), 640, 1);
  EXPECT_THAT(ids(advice_for("many.ctrace", 132, 660 * kUs)), IsEmpty());
  EXPECT_THAT(ids(advice_for("beside.ctrace", 4, 0)), IsEmpty());
}

TEST_F(Advise, ProgramWithoutGraphsIsToldToCaptureTheCallOfItsModel) {
  const nlohmann::json list = of(fixture("models/eager"));
  ASSERT_THAT(ids(list), ElementsAre("eager-region"));
  EXPECT_EQ(list["advice"][0]["function"], "<lambda>");
  EXPECT_THAT(list["advice"][0]["change"], HasSubstr("torch.cuda.graph()"));
}

TEST_F(Advise, GraphsThatShareOnlyTheWorkspaceOfCublasHavePoolsOfTheirOwn) {
  const nlohmann::json list = of(fixture("models/batch_sizes"));
  ASSERT_THAT(ids(list), ElementsAre("separate-pools"));
  EXPECT_EQ(list["advice"][0]["gain"]["memory bytes"], (56 + 118) * kMiB);
  EXPECT_THAT(evidence(list["advice"][0]),
              Contains(AllOf(HasSubstr("order of their capture"), HasSubstr("outputs"))));
}

TEST_F(Advise, RebuildsAreNamedAndTheFixedProgramHasNone) {
  EXPECT_THAT(ids(of(fixture("mistakes/rebuilt_each_step"))), Contains("rebuilds"));
  EXPECT_THAT(ids(of(fixture("mistakes/rebuilt_each_step_fixed"))), Not(Contains("rebuilds")));
}

TEST_F(Advise, RebuildsPointAtTheLineThatReplacesATensorOrElseAtTheCapture) {
  EXPECT_THAT(
      run_command({"advise", fixture("mistakes/torch_parameter_moves")}).out,
      testing::ContainsRegex("[|] gain.data = [^\n]*\n  mistakes.py:[0-9]+ in forward builds a graph"));
  EXPECT_THAT(run_command({"advise", fixture("mistakes/rebuilt_each_step")}).out,
              testing::ContainsRegex("cudaStreamBeginCapture[^\n]*\n  this line builds a graph"));
}

TEST_F(Advise, WarmUpStepsAreExplainedEvenIfTheCompilerHasNotCapturedManyGraphsYet) {
  Trace trace = load(fixture("advice/compiled-lengths"));
  for (Process& process : trace.processes) {
    if (process.has_gpu_work()) process.built.instantiations.resize(5);
  }
  const AdviceList list = advise(trace, "");
  const auto found = std::ranges::find(list.items, "eager-fallback", &Advice::id);
  ASSERT_NE(found, list.items.end());
  EXPECT_THAT(found->change, testing::StartsWith("pad the inputs"));
}

TEST_F(Advise, WarmUpBeforeALateCaptureIsNoFallback) {
  for (const char* name : {"healthy/native", "healthy/async", "healthy/expandable"})
    EXPECT_THAT(ids(of(fixture(name))), Not(Contains("eager-fallback"))) << name;
}

TEST_F(Advise, WaitsOfACompilerThatCapturesAgainAreBlamedOnTheCaptures) {
  EXPECT_THAT(ids(of(fixture("mistakes/torch_parameter_moves"))), ElementsAre("rebuilds"));
}

TEST_F(Advise, WorksOnEveryRecordingAndNeverGainsMoreThanAStep) {
  for (const char* folder : {".", "models", "healthy"}) {
    for (const fs::path& path : fs::directory_iterator(kSourceFolder / "tests/recordings" / folder)) {
      if (path.extension() != ".ctrace") continue;
      const nlohmann::json list = of(path);
      for (const auto& item : list["advice"]) {
        const nlohmann::json& share = item["gain"]["step share"];
        EXPECT_TRUE(share.is_null() || share < 1) << path << item;
      }
    }
  }
}

TEST_F(Advise, BusyGpuHasNothingWorthChanging) {
  const ExecutableId graph = capture();
  EXPECT_THAT(ids(after_steps(30, [&](int) { replay(graph, 2000 * kUs); })), IsEmpty());
  EXPECT_THAT(run_command({"advise", folder_ / "a"}).out,
              AllOf(HasSubstr("\nnothing worth changing\n"), HasSubstr("which layers")));
}

TEST_F(Advise, GpuThatIdlesForOtherHostWorkIsNotCalledFine) {
  const std::array graphs = {capture(), capture()};
  const nlohmann::json list = after_steps(30, [&](int) {
    replay(graphs[0], 500 * kUs);
    program_.pause(3500 * kUs);
    replay(graphs[1], 500 * kUs);
  });
  EXPECT_THAT(ids(list), IsEmpty());
  EXPECT_THAT(list["not judged"].dump(),
              testing::ContainsRegex("For 7.% of step time, the GPU waits while the host"));
}

TEST_F(Advise, EagerFirstStepOfAProgramThatKeepsCapturingIsWarmUpAndNoFallback) {
  const nlohmann::json list = after_steps(40, [&](int step) {
    const ExecutableId graph = capture();
    if (step == 0) return run_slowly(30);
    replay(graph, 100 * kUs);
  });
  EXPECT_EQ(std::pair(list["steps"].get<int>(), list["graph steps"].get<int>()), std::pair(39, 39));
}

TEST_F(Advise, ShortRunIsNotCalledFine) {
  EXPECT_THAT(ids(after_steps(4, [&](int) { run_slowly(30); })), IsEmpty());
  EXPECT_THAT(run_command({"advise", folder_ / "a"}).out,
              AllOf(HasSubstr("fewer than 10 steps"), Not(HasSubstr("nothing worth"))));
}

TEST_F(Advise, EagerStepGainsItsIdleTimeLessTracingAndTheGraphsOwnCost) {
  const nlohmann::json list = after_steps(30, [&](int) { run_slowly(30); });
  ASSERT_THAT(ids(list), ElementsAre("eager-region"));
  EXPECT_EQ(list["advice"][0]["line"], 30);
  EXPECT_NEAR(gain_us(list["advice"][0]), (19 * (36 - 6)) - 5, 2);
  EXPECT_EQ(run_command({"check", "--fail-on=warning", folder_ / "a"}).status, 0);
}

TEST_F(Advise, StepsOfASlowedHostCountAtItsFullSpeed) {
  const nlohmann::json list = after_steps(30, [&](int step) {
    program_.set_origin("/app/loop.py", 30);
    for (int i = 0; i < 20; ++i) {
      program_.pause(i == 0 ? 0 : (step < 10 ? 40 : 70) * kUs);
      program_.run_eagerly("kernel_" + std::to_string(i), 5 * kUs);
    }
  });
  ASSERT_THAT(ids(list), ElementsAre("eager-region"));
  EXPECT_NEAR(gain_us(list["advice"][0]), (19 * (36 - 6)) - 5, 5);
}

TEST_F(Advise, LongKernelsHideTheirLaunches) {
  EXPECT_THAT(ids(after_steps(30,
                              [&](int) {
                                for (int i = 0; i < 20; ++i)
                                  program_.run_eagerly("kernel_" + std::to_string(i), 200 * kUs);
                              })),
              IsEmpty());
}

TEST_F(Advise, WhatWouldBreakTheCaptureIsListed) {
  const nlohmann::json list = after_steps(30, [&](int step) {
    run_slowly(30);
    program_.set_origin("/app/loop.py", 31);
    program_.synchronize();
    program_.set_origin("/app/loop.py", 32);
    program_.allocate(kMiB);
    run_slowly(33, 1 + (step % 3));
  });
  ASSERT_THAT(ids(list), ElementsAre("eager-region"));
  EXPECT_THAT(evidence(list["advice"][0]),
              AllOf(Contains(HasSubstr("the wait for the GPU at loop.py:31")),
                    Contains(HasSubstr("the allocation at loop.py:32")),
                    Contains(HasSubstr("with 3 variants")), Contains("the work spans lines 30 to 33")));
}

TEST_F(Advise, SizeOfAFallbackIsReadFromAGrid) {
  const std::array graphs = {capture({.size = 4}), capture({.size = 8})};
  const nlohmann::json list = after_steps(
      30, [&](int step) { step % 3 == 2 ? run_slowly(30, 3 * 24) : replay(graphs.at(step % 3), 100 * kUs); });
  ASSERT_THAT(ids(list), ElementsAre("eager-fallback"));
  EXPECT_THAT(list["advice"][0]["change"], HasSubstr("add 24 to"));
}

TEST_F(Advise, PaddingGainsWhatLiesBetweenTwoSizes) {
  const ExecutableId small = capture({.size = 8});
  const ExecutableId large = capture({.size = 32});
  const nlohmann::json list = after_steps(30, [&](int step) {
    const uint64_t size = std::array{8U, 11U, 32U}.at(step % 3);
    program_.set_origin("/app/loop.py", 15);
    program_.copy(kHostToDevice, 4 * size, kUs);
    size <= 8 ? replay(small, 800 * kUs) : replay(large, 3200 * kUs);
  });
  ASSERT_THAT(ids(list), ElementsAre("padding"));
  EXPECT_THAT(list["advice"][0]["change"], HasSubstr("add 11 to"));
  EXPECT_NEAR(gain_us(list["advice"][0]), (3200 - 1100) / 3.0, 1);
}

TEST_F(Advise, UnusedGraphGivesBackItsOwnPool) {
  const ExecutableId used = capture({.size = 4, .pool = 2 * kMiB});
  capture({.size = 64, .pool = 100 * kMiB});
  const nlohmann::json list = after_steps(30, [&](int) { replay(used, 2000 * kUs); });
  ASSERT_THAT(ids(list), ElementsAre("unused-graph"));
  EXPECT_EQ(list["advice"][0]["gain"]["memory bytes"], 100 * kMiB);
  EXPECT_THAT(evidence(list["advice"][0]), Contains(HasSubstr("size=64")));
}

TEST_F(Advise, PoolsOfGraphsOnOneStreamCanBeShared) {
  const std::array graphs = {capture({.pool = 200 * kMiB}), capture({.pool = 100 * kMiB})};
  const nlohmann::json list = after_steps(30, [&](int) {
    replay(graphs[1], 2000 * kUs);
    replay(graphs[0], 2000 * kUs);
  });
  ASSERT_THAT(ids(list), ElementsAre("separate-pools"));
  EXPECT_EQ(list["advice"][0]["gain"]["memory bytes"], 100 * kMiB);
  EXPECT_THAT(evidence(list["advice"][0]), Contains(HasSubstr("in a different order")));
  EXPECT_THAT(list["advice"][0]["change"], HasSubstr("in the order in which a step replays them"));
}

TEST_F(Advise, PoolsOfGraphsThatOverlappedOnceAreLeftAlone) {
  const std::array graphs = {capture({.pool = 200 * kMiB}), capture({.pool = 100 * kMiB})};
  EXPECT_THAT(ids(after_steps(30,
                              [&](int step) {
                                replay(graphs[0], 2000 * kUs);
                                if (step == 29) program_.change_stream();
                                replay(graphs[1], 2000 * kUs);
                              })),
              IsEmpty());
}

TEST_F(Advise, InputCopyCanCostMoreThanTheGraphSaves) {
  const ExecutableId graph = capture();
  const nlohmann::json list = after_steps(30, [&](int) {
    program_.set_origin("/app/loop.py", 15);
    program_.copy(kDeviceToDevice, 256 * kMiB, 200 * kUs);
    replay(graph, 500 * kUs);
  });
  ASSERT_THAT(ids(list), ElementsAre("input-copies"));
  EXPECT_EQ(list["advice"][0]["line"], 15);
  EXPECT_NEAR(gain_us(list["advice"][0]), 200, 1);
  EXPECT_THAT(evidence(list["advice"][0]), Contains(HasSubstr("more than the graph saves")));
}

TEST_F(Advise, UpdatesCountWhileTheGpuIdles) {
  const ExecutableId graph = capture();
  const nlohmann::json list = after_steps(30, [&](int) {
    program_.set_origin("/app/loop.py", 15);
    for (int i = 0; i < 10; ++i)
      program_.write(record::NodeEnabled{.stamp = program_.call("cudaGraphNodeSetEnabled", 4 * kUs),
                                         .executable = graph});
    replay(graph, 500 * kUs);
  });
  ASSERT_THAT(ids(list), ElementsAre("updates"));
  // The GPU idles for 42 us, less the cost of tracing the launch, its 20 nodes and the ten calls of 4 us. The
  // first step's updates come before it begins.
  EXPECT_NEAR(gain_us(list["advice"][0]), (42 - 2 - (20 * 0.19) - (0.45 * 40)) * 29 / 30, 0.01);
}

TEST_F(Advise, TinyGraphsInARowShouldBeOne) {
  const std::array graphs = {capture({}, 2), capture({}, 2), capture({}, 2)};
  const nlohmann::json list = after_steps(30, [&](int) {
    for (const ExecutableId graph : graphs) {
      program_.pause(8 * kUs);
      replay(graph, 3 * kUs);
    }
  });
  EXPECT_THAT(ids(list), ElementsAre("tiny-graphs"));
}

TEST_F(Advise, WaitBetweenReplaysGainsTheHostsTimeAfterIt) {
  const std::array graphs = {capture(), capture()};
  const nlohmann::json list = after_steps(30, [&](int) {
    replay(graphs[0], 1000 * kUs);
    program_.set_origin("/app/loop.py", 21);
    program_.synchronize();
    program_.pause(300 * kUs);
    replay(graphs[1], 1000 * kUs);
  });
  ASSERT_THAT(ids(list), ElementsAre("idle-wait"));
  EXPECT_EQ(list["advice"][0]["line"], 21);
  EXPECT_NEAR(gain_us(list["advice"][0]), 300, 5);
}

TEST_F(Advise, SharedGpuIsNotBlamedOnTheProgram) {
  const ExecutableId graph = capture();
  const nlohmann::json list = after_steps(30, [&](int) {
    program_.hold_gpu(3000 * kUs);
    replay(graph, 500 * kUs);
  });
  EXPECT_THAT(ids(list), IsEmpty());
  EXPECT_THAT(list["not judged"].dump(), HasSubstr("Another process"));
}

TEST_F(Advise, RanksGetOneItemAndFileNamesStayText) {
  for (const uint32_t rank : {0U, 1U}) {
    Synthetic program(folder_ / "job.ctrace", rank);
    program.set_origin(std::string(kHostileName), 3);
    program.build(chain_of(2, 2));
    program.finish();
  }
  const nlohmann::json list = of(folder_ / "job.ctrace");
  ASSERT_THAT(ids(list), ElementsAre("unused-graph"));
  EXPECT_EQ(list["advice"][0]["processes"], 2);
  EXPECT_THAT(run_command({"advise", folder_ / "job"}).out,
              AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\033"))));
}

}  // namespace
}  // namespace ctrace::test
