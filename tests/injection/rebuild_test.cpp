// Programs that capture, allocate or change their grid at every step, against the stand-in.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "analysis/eager_work.h"
#include "analysis/findings/builds.h"
#include "analysis/findings/diagnosis.h"
#include "analysis/steps/steps.h"
#include "model/trace.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class EveryStep : public Library {
 protected:
  Process play(const std::string& script, int steps, const std::string& limit = "1G", int nodes = 100) {
    return trace(script, {"STEPS=" + std::to_string(steps), "NODES=" + std::to_string(nodes),
                          "CUPTI_TRACE_MAX_SIZE=" + limit, "CUPTI_TRACE_FINISH=off"});
  }

  std::vector<std::string> found() {
    const Trace trace = load(folder_ / "out");
    const Diagnosis diagnosis = diagnose(trace);
    EXPECT_THAT(diagnosis.obstacles, IsEmpty());
    std::vector<std::string> ids;
    ids.reserve(diagnosis.findings.size());
    for (const Finding& finding : diagnosis.findings) ids.emplace_back(finding.id);
    return ids;
  }

  static SeriesTotals totals(const Process& process) {
    return totals_of(process, series_of(process).at(0)).value_or(SeriesTotals());
  }

  static void expect_arguments_of_step(const Executable& executable, uint64_t sequence, int step) {
    ASSERT_EQ(executable.layout.slots.size(), 100);
    for (int i = 0; i < 100; ++i) {
      ASSERT_EQ(
          executable.state_at(static_cast<uint32_t>(i), sequence).node->as<KernelNode>()->arguments,
          (std::vector{bytes_like(uint64_t{0x7f0000000000}), bytes_like(i % 10 == 0 ? step * i : step + i)}))
          << "step " << step << ", node " << i;
    }
  }
};

TEST_F(EveryStep, EachLaunchHasItsOwnStepsArguments) {
  const Process process = play("updates", 100);
  ASSERT_EQ(process.device.launches.size(), 100);
  for (int step = 0; const Launch& launch : process.device.launches)
    expect_arguments_of_step(*process.executable(launch.executable), launch.moment.sequence, step++);
  EXPECT_EQ(process.built.graphs.size(), 100);
  EXPECT_EQ(edges_of(process.built.graphs.at(process.built.updates.at(50).graph)),
            edges_of(instantiated(process, 0)));
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_THAT(found(), ElementsAre("recapture-churn"));
}

TEST_F(EveryStep, RebuildTakesRoomOnlyForWhatChanged) {
  const Process process = play("updates", 2000);
  EXPECT_LT(fs::file_size(process.identity.file), 2000 * 2000);  // in full, each takes 10,000 bytes
  EXPECT_EQ(process.built.graphs.size() + process.built.rebuilds.size(), 2000);
  EXPECT_LT(process.built.graphs.size(), 1100);
  for (const size_t step : sampled_launches(process)) {
    const Launch& launch = process.device.launches.at(step);
    expect_arguments_of_step(*process.executable(launch.executable), launch.moment.sequence,
                             static_cast<int>(step));
  }
  EXPECT_EQ(totals(process).builds, 2000);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(EveryStep, OldRebuildsGiveWayAndTheirTotalsAndFindingsStay) {
  const Process process = play("updates-and-fails-early", 20'000, "4M", 4);
  EXPECT_GT(process.device.launches.front().moment.sequence, process.host.failures.back().moment.sequence);
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_EQ(totals(process).builds, 19'998);
  EXPECT_EQ(totals(process).launches, 19'999);
  EXPECT_THAT(found(), UnorderedElementsAre("capture-unjoined", "update-failed", "recapture-churn"));
  const auto refused = std::ranges::find_if(process.built.updates,
                                            [](const Update& one) { return one.code != DriverResult{}; });
  EXPECT_EQ(refused->refused.slots.size(), 5);
  const auto history =
      nlohmann::json::parse(command({"report", "out", "--report=history", "--format=json"}).out);
  // The failed update's step is kept permanently, and then come the newest: what was in force between is
  // unknown.
  const Executable& executable = process.built.executables.begin()->second;
  const NodeState last_kept = executable.state_at(0, process.device.launches.front().moment.sequence - 1000);
  EXPECT_EQ(executable.known_until(last_kept), last_kept.since + 1);
  EXPECT_EQ(history.at("builds").at(0).at("builds"), 19'998);
}

TEST_F(EveryStep, OldExecutablesGiveWayToo) {
  const Process process = play("instantiates", 2000, "4M", 40);
  EXPECT_LT(process.built.executables.size(), 1000);
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_EQ(totals(process).builds, 2000);
  EXPECT_EQ(totals(process).launches, 2000);
  EXPECT_THAT(found(), ElementsAre("recapture-churn"));
}

TEST_F(EveryStep, BuildTimesOfSeveralThreadsAreNotAddedUp) {
  play("instantiates-on-two-threads", 40, "1G", 4);
  const Trace trace = load(folder_ / "out");
  const Diagnosis diagnosis = diagnose(trace);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  const Finding& churn = diagnosis.findings.front();
  EXPECT_EQ(churn.message, "a graph was built 80 times, and launched only 1.0 times per build");
  EXPECT_THAT(churn.evidence, testing::Contains(testing::HasSubstr("on average; builds ran on 2 threads")));
}

TEST_F(EveryStep, EverNewTopologiesNeitherFillTheLimitNorLookAbandoned) {
  EXPECT_THAT(losses(play("changes-topology", 5000, "4M", 20)), IsEmpty());
  EXPECT_THAT(found(), ElementsAre("recapture-churn"));
}

TEST_F(EveryStep, TotalsCountTheLaunchesOfAnExecutableThatStays) {
  const Process process = play("caches", 1500, "4M", 4);
  EXPECT_GT(process.coverage.evicted_bytes, 0);
  EXPECT_EQ(totals(process).launches, 1500 * 41);
  EXPECT_THAT(found(), IsEmpty());
}

TEST_F(EveryStep, FewShortLivedExecutablesAreSampled) {
  EXPECT_EQ(sampled_launches(play("instantiates", 200)).size(), 16 + 4);
}

TEST_F(EveryStep, StalePointerIsFoundInTheOneRebuildThatHasIt) {
  play("updates-with-new-buffers", 2000);
  const Trace trace = load(folder_ / "out");
  const Diagnosis diagnosis = diagnose(trace);
  ASSERT_EQ(diagnosis.findings.size(), 2);
  const auto stale = std::ranges::find(diagnosis.findings, "stale-pointer", &Finding::id);
  ASSERT_NE(stale, diagnosis.findings.end());
  EXPECT_EQ(stale->count, 100);  // its nodes
}

TEST_F(EveryStep, LastUpdateOutlastsTheLimitAndAKill) {
  Subprocess program(injected("updates-and-then-only-launches", {"CUPTI_TRACE_MAX_SIZE=4M"}));
  program.await_output("waiting");
  kill(program.pid(), SIGKILL);
  program.wait();
  const Process process = load_one(folder_ / "out");
  EXPECT_GT(process.coverage.evicted_bytes, 0);
  expect_arguments_of_step(process.built.executables.begin()->second, kAtTheEnd, 99);
  EXPECT_THAT(found(), IsEmpty());
}

TEST_F(EveryStep, BuildTimesLeaveTheTracersOwnOut) {
  const Process process = play("updates", 100);
  const Series series = series_of(process).at(0);
  Nanoseconds with_ours = 0;
  Nanoseconds ours = 0;
  for (const Build& build : series.builds | std::views::drop(1)) {
    with_ours += build.ready.time - build.began.time;
    ours += build.ready.own_time - build.began.own_time;
  }
  EXPECT_GT(ours, 0);
  const Nanoseconds cost = std::max<Nanoseconds>(with_ours - ours, 0);
  EXPECT_EQ(totals(process).cost, cost);
  EXPECT_EQ(process.coverage.build_totals.begin()->second.cost, cost);
  const Call& call = *process.call(process.built.executables.begin()->second.created.correlation);
  EXPECT_GT(call.own_time, 0);
  const auto graphs =
      nlohmann::json::parse(command({"report", "out", "--report=graphs", "--format=json"}).out);
  EXPECT_EQ(graphs.at("graphs").at(0).at("instantiate ns"), call.duration - call.own_time);
  const Graph& graph = instantiated(process, 0);
  EXPECT_EQ(graphs.at("graphs").at(0).at("build ns"),
            time_between(graph.created, graph.nodes.back()->created));
}

TEST(OwnTime, IsTakenOutOfAStepsIdleTime) {
  const Process process = load_one(fixture("format-2"));
  const Steps steps(process, "");
  ASSERT_FALSE(steps.all().empty());
  for (const Step& step : steps.all()) {
    EXPECT_GT(step.parts.own_time, 0);
    EXPECT_EQ(step.parts.replay + step.parts.idle + step.parts.own_time, step.span.length());
  }
}

TEST_F(EveryStep, OnlyMemoryThatAGraphRefersToIsKeptForGood) {
  const Process process = play("allocates", 100'000, "4M");
  EXPECT_LT(process.memory.allocations.all().size(), 60'000);
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_THAT(found(), ElementsAre("stale-pointer"));
}

TEST_F(EveryStep, ASampleOfNativeEagerLaunchesGivesAllTheirLine) {
  const Process process = play("changes-grid", 200, "4M");
  const std::vector<EagerWork> eager = eager_work(process);
  ASSERT_EQ(eager.size(), 1);
  EXPECT_EQ(eager[0].count, 200);
  EXPECT_EQ(eager[0].estimated, 200 - 14);  // all but launches 0 to 8, 16, 32, 61, 122 and 183
  EXPECT_NE(eager[0].origin, OriginId{});
}

TEST_F(EveryStep, LaunchesWithNewGridsGiveWay) {
  const Process process = play("changes-grid", 200'000, "4M");
  EXPECT_TRUE(process.status.ended);
  EXPECT_GT(process.coverage.evicted_bytes, 0);
  EXPECT_THAT(losses(process), IsEmpty());
  ASSERT_FALSE(process.device.work.empty());
  EXPECT_EQ(process.shape_of(process.device.work.back()).grid.x, 200'000);
}

}  // namespace
}  // namespace ctrace::test
