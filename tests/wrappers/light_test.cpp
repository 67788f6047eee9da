// The real wrappers and light engine, against the stand-in of driver.cpp.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "analysis/profile.h"
#include "injection/cuda/calls/call_table.h"
#include "injection/preload/preload.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 600; ++tries) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return false;
}

class Light : public testing::Test {
 protected:
  static inline const std::string kProgram = kTracerFolder / "tests/wrappers/graph_program";
  static inline const std::string kPreload =
      "LD_PRELOAD=" + (kTracerFolder / "lib/libcupti_trace_preload.so").string();

  [[nodiscard]] Invocation traced(const std::string& script, std::vector<std::string> variables = {}) const {
    variables.insert(variables.begin(), {kPreload, "CUPTI_TRACE_OUTPUT=out", "CUPTI_TRACE_RUN_ID=one",
                                         "CUPTI_TRACE_EXPORT=none"});
    return {.words = {kProgram, script}, .folder = folder_.path(), .variables = std::move(variables)};
  }

  // The program must print what it does untraced.
  Process trace(const std::string& script, std::vector<std::string> variables = {}) {
    outcome_ = run(traced(script, std::move(variables)));
    EXPECT_EQ(outcome_.status, 0) << outcome_.err;
    EXPECT_THAT(outcome_.out, testing::EndsWith(run({.words = {kProgram, script}}).out));
    return load_one(folder_ / "out");
  }

  [[nodiscard]] json ask(std::vector<std::string> words) const {
    words.insert(words.end(), {"out", "--format=json"});
    return json::parse(run_command(words, folder_.path()).out);
  }

  // By slot, in microseconds; -1 for one without a time.
  static std::vector<Nanoseconds> node_times(const Process& process) {
    std::vector<Nanoseconds> times;
    for (const NodeTime& node : profile_of(process, process.built.executables.begin()->second).nodes)
      times.push_back(node.is_timed() ? (node.time + 500) / 1000 : -1);
    return times;
  }

  TemporaryFolder folder_;
  Outcome outcome_;
};

TEST(WrappedFunctions, CoverTheWholeTableOfCalls) {
  using namespace injection;
  for (const auto table :
       {node_calls(), graph_calls(), capture_calls(), stream_calls(), executable_calls(), memory_calls()}) {
    for (const CallHandler& row : table) EXPECT_THAT(kWrappedNames, Contains(testing::Eq(row.name)));
  }
}

TEST_F(Light, SeesEachRouteToTheDriverAndOffersNoFunctionThatItLacks) {
  const Process process = trace("routes");
  EXPECT_TRUE(process.is_light());
  EXPECT_THAT(outcome_.out, HasSubstr("lacking 1"));
  ASSERT_EQ(process.device.launches.size(), 10);
  EXPECT_THAT(sampled_launches(process), ElementsAre(0, 8));
  EXPECT_EQ(process.call(process.device.launches.back().moment.correlation)->stream, Address{2})
      << "per-thread";
  EXPECT_GE(process.device.launches[1].duration, 23'000);
  EXPECT_THAT(edges_of(instantiated(process, 0)), ElementsAre("0<-", "1<-0", "2<-1"));
  EXPECT_EQ(
      process.origin(instantiated(process, 0).nodes[0]->created.origin).frame.value_or(Frame()).function,
      "launch");
  EXPECT_THAT(node_times(process), ElementsAre(1, 21, 1));
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Light, TimesBranchesAndChildGraphsAndOverlappingKernelsAsAGroup) {
  const Process process = trace("branches", {"CUPTI_TRACE_GRAPH_TRACE=node"});
  EXPECT_EQ(sampled_launches(process).size(), 6);
  EXPECT_THAT(node_times(process), ElementsAre(11, 31, -1, 92, -1, 1, 21, 1));
  const json report = ask({"report", "-r", "nodes"});
  EXPECT_THAT(report["notes"].dump(), HasSubstr("timed as a group"));
  EXPECT_EQ(std::ranges::count_if(report["nodes"],
                                  [](const json& node) { return node["per replay ns"].is_null(); }),
            2);
}

TEST_F(Light, InstrumentedCopyFollowsEveryKindOfUpdateInEachMode) {
  for (const auto& [variable, samples] : {std::pair("CUPTI_TRACE_GRAPH_TRACE=node", 60),
                                          {"CUPTI_TRACE_GRAPH_TRACE=sampled", 3},
                                          {"CUPTI_TRACE_GRAPH_TRACE=graph", 0},
                                          {"CUPTI_TRACE_LOCATE=2", 0}}) {
    fs::remove_all(folder_ / "out.ctrace");
    EXPECT_EQ(sampled_launches(trace("updates", {variable})).size(), samples) << variable;
  }
}

TEST_F(Light, LaunchInAnotherStreamWaitsForTheInstrumentedCopy) {
  trace("two-streams");
  EXPECT_THAT(outcome_.out, testing::ContainsRegex("^stream [0-9]+ waits"));
}

TEST_F(Light, GraphWithoutAnInstrumentedCopyHasGraphLevelTimesAndTheReason) {
  for (const auto& [script, reason] :
       {std::pair("uncloneable", "frees memory"), {"newer-call", "newer than"}}) {
    fs::remove_all(folder_ / "out.ctrace");
    EXPECT_EQ(std::ranges::count(trace(script).device.launches, ctrace::Timing::kWhole, &Launch::timing), 2);
    EXPECT_THAT(ask({"report", "-r", "nodes"})["notes"].dump(), HasSubstr(reason));
  }
}

// Each instrumented copy has 3 nodes and 6 marker kernels, of 2,560 bytes each.
TEST_F(Light, InstrumentedCopiesStayWithinTheirMemory) {
  EXPECT_EQ(sampled_launches(trace("many-graphs", {"CUPTI_TRACE_TWIN_MEMORY=1MB"})).size(),
            1'000'000 / 2560 / 9);
  EXPECT_THAT(ask({"report", "-r", "nodes"})["notes"].dump(), HasSubstr("--twin-memory"));
}

TEST_F(Light, ReadingEventsBreaksNoCapture) { EXPECT_THAT(losses(trace("long-capture")), IsEmpty()); }

TEST_F(Light, ReplaysBeforeAndAfterAResetHaveTimes) {
  const Process process = trace("reset");
  EXPECT_THAT(sampled_launches(process), ElementsAre(0, 2));
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Light, InstrumentedCopyOfAnEndedContextIsNeverUsedAgain) {
  EXPECT_THAT(sampled_launches(trace("reset-and-reuse", {"CUPTI_TRACE_GRAPH_TRACE=node"})),
              ElementsAre(0, 1, 2));
}

TEST_F(Light, EagerWorkIsCountedAndNotMeasured) {
  trace("eager-steps");
  const json coverage = ask({"report", "-r", "coverage"});
  EXPECT_EQ(coverage["steps"], 30);
  EXPECT_TRUE(coverage["graph time share"].is_null());
  const json step = ask({"report", "-r", "steps"})["steps"][0];
  EXPECT_EQ(step["eager operations"], 1);
  EXPECT_TRUE(step.at("eager ns").is_null());
  EXPECT_THAT(run_command({"report", "out", "-r", "steps"}, folder_.path()).out, HasSubstr("not measured"));
  EXPECT_THAT(ask({"advise"})["not judged"].dump(), HasSubstr("--engine=cupti"));
}

TEST_F(Light, FindingsComeFromTheSameTableOfCalls) {
  trace("broken-capture");
  const json finding = ask({"check"})["findings"].at(0);
  EXPECT_EQ(finding["id"], "capture-broken");
  EXPECT_EQ(finding["culprit"]["call"], "cuStreamSynchronize");
}

TEST_F(Light, LocateNamesTheNodeThatFaultsWithItsReplayAndArguments) {
  trace("fault", {"CUPTI_TRACE_LOCATE=on"});
  const json culprit = ask({"check"})["findings"].at(0)["culprit"];
  EXPECT_EQ(culprit["call"], "cuLaunchKernel");
  ASSERT_EQ(culprit["nodes"].size(), 1);
  EXPECT_EQ(culprit["nodes"][0]["node"], "1:25");
  EXPECT_EQ(culprit["nodes"][0]["replay"], 3);
  EXPECT_THAT(culprit["nodes"][0]["arguments"], Contains("argument 1: 3"));
}

TEST_F(Light, LocateWithANumberNamesTheNodesBetweenTwoMarkers) {
  trace("fault", {"CUPTI_TRACE_LOCATE=8"});
  const json nodes = ask({"check"})["findings"].at(0)["culprit"]["nodes"];
  ASSERT_EQ(nodes.size(), 8);
  EXPECT_EQ(nodes[0]["node"], "1:24");
}

TEST_F(Light, WithoutLocateTheReplayIsNamedAndTheFlagSuggested) {
  trace("fault");
  const json finding = ask({"check"})["findings"].at(0);
  EXPECT_THAT(finding["culprit"]["nodes"], IsEmpty());
  EXPECT_THAT(finding["evidence"].dump(), HasSubstr("replay 3 of"));
  EXPECT_THAT(finding["help"].dump(), HasSubstr("--locate"));
}

TEST_F(Light, HangIsLocatedAndAgesInTheMetricsWhileItLastsAndAfterAKill) {
  Subprocess program(traced("hang", {"CUPTI_TRACE_LOCATE=1", "CUPTI_TRACE_METRICS=m.prom"}));
  program.await_output("hanging");
  ASSERT_TRUE(eventually([&] {
    return testing::Value(fs::exists(folder_ / "m.prom") ? read_file(folder_ / "m.prom") : "",
                          testing::ContainsRegex("unfinished_replay_seconds[^ ]* ([2-9]|[1-9][0-9])\\."));
  }));
  const json running = ask({"check"})["findings"];
  ASSERT_EQ(running.size(), 1);
  EXPECT_EQ(running[0]["severity"], "warning");
  EXPECT_EQ(running[0]["culprit"]["nodes"].at(0)["node"], "1:25");
  kill(program.pid(), SIGKILL);
  program.wait();
  const json killed = ask({"check"})["findings"].at(0);
  EXPECT_EQ(killed["id"], "unfinished-call");
  EXPECT_EQ(killed["severity"], "error");
  EXPECT_EQ(killed["culprit"]["nodes"], running[0]["culprit"]["nodes"]);
}

TEST_F(Light, RankThatIsNotInTheCollectiveIsNamed) {
  Subprocess waiting(traced("collective", {"CUPTI_TRACE_LOCATE=1", "RANK=0", "WORLD_SIZE=2"}));
  ASSERT_EQ(run(traced("no-collective", {"CUPTI_TRACE_LOCATE=1", "RANK=1", "WORLD_SIZE=2"})).status, 0);
  json findings;
  ASSERT_TRUE(eventually([&] { return !(findings = ask({"check"})["findings"]).empty(); }));
  EXPECT_THAT(findings.at(0)["evidence"].dump(),
              HasSubstr("rank 1 is not in the collective: it has exited, after 2 launches"));
}

TEST_F(Light, MetricsCountTheWholeRunInABoundedNumberOfSeries) {
  trace("many-graphs",
        {"CUPTI_TRACE_METRICS=m.prom", "CUPTI_TRACE_GRAPH_TRACE=graph", "CUPTI_TRACE_DELAY=1h"});
  const std::vector<std::string> lines = lines_of(read_file(folder_ / "m.prom"));
  EXPECT_THAT(lines, Contains(testing::StartsWith("cupti_trace_graph_launches_total")).Times(201));
  EXPECT_THAT(lines, Contains(testing::MatchesRegex("cupti_trace_replay_seconds_count.*graph=.other.* 10")));
  EXPECT_THAT(lines, Contains(testing::MatchesRegex("cupti_trace_captures_total.* 210")));
  EXPECT_THAT(lines, Contains(testing::MatchesRegex("cupti_trace_running.* 0")));
}

TEST_F(Light, EachRunningProcessHasAMetricsFileOfItsOwn) {
  const Subprocess first(traced("hang", {"CUPTI_TRACE_METRICS=m.prom"}));
  ASSERT_TRUE(eventually([&] { return fs::exists(folder_ / "m.prom"); }));
  ASSERT_EQ(run(traced("routes", {"CUPTI_TRACE_METRICS=m.prom"})).status, 0);
  EXPECT_THAT(read_file(folder_ / "m.prom"), HasSubstr("pid=\"" + std::to_string(first.pid()) + "\""));
  EXPECT_THAT(read_file(folder_ / "m-1.prom"), testing::ContainsRegex("graph_launches_total[^ ]* 10\n"));
}

TEST_F(Light, MetricsThatCannotBeWrittenStopNothing) {
  EXPECT_EQ(trace("routes", {"CUPTI_TRACE_METRICS=nowhere/m.prom"}).device.launches.size(), 10);
  EXPECT_THAT(outcome_.err, HasSubstr("metrics are not written: cannot"));
}

TEST_F(Light, PreloadedLibraryLeavesOtherProgramsAlone) {
  const Outcome outcome =
      run({.words = {"sh", "-c", "ls | cat"}, .folder = folder_.path(), .variables = {kPreload}});
  EXPECT_EQ(outcome.out + outcome.err, "");
}

TEST_F(Library, LightEngineSaysThatItCameTooLate) {
  EXPECT_FALSE(trace("basic", {"CUPTI_TRACE_ENGINE=light"}).was_traced());
  EXPECT_THAT(outcome_.err, HasSubstr("LD_PRELOAD="));
}

TEST_F(Library, LocateWithoutTheWrappersSaysSoAndTracesAllTheSame) {
  EXPECT_EQ(trace("basic", {"CUPTI_TRACE_LOCATE=1"}).identity.cuda.value_or(record::Cuda{.locate = 1}).locate,
            0);
  EXPECT_THAT(outcome_.err, HasSubstr("--locate is turned off"));
}

TEST_F(Library, MetricsAreKeptUnderCuptiToo) {
  const Process process = trace("basic", {"CUPTI_TRACE_METRICS=m.prom"});
  EXPECT_THAT(lines_of(read_file(folder_ / "m.prom")),
              Contains(testing::MatchesRegex(
                  "cupti_trace_graph_launches_total.* " +
                  std::to_string(process.built.executables.begin()->second.launches.size()))));
}

TEST(LightCommand, PreloadsTheWrappersAndLeavesAnotherToolInjected) {
  const TemporaryFolder folder;
  const Outcome outcome =
      run_command({"--engine=Light", "--locate", "sh", "-c",
                   "echo $LD_PRELOAD $CUDA_INJECTION64_PATH $CUPTI_TRACE_LOCATE"},
                  folder.path(), {"CUDA_INJECTION64_PATH=other.so", "LD_PRELOAD=libm.so.6"});
  EXPECT_EQ(outcome.out,
            "libm.so.6:" + (kBuildFolder / "lib/libcupti_trace_preload.so").string() + " other.so 1\n");
  EXPECT_THAT(outcome.err, Not(HasSubstr("will not be loaded")));
}

}  // namespace
}  // namespace ctrace::test
