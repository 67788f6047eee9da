// Windows, `ctl`, the size limit and jobs of several processes, against the stand-in.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "analysis/history.h"
#include "model/trace.h"
#include "recording/folder.h"
#include "recording/histogram.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr uint64_t kLimit = 4U << 20U;
const std::string kSmall = "CUPTI_TRACE_MAX_SIZE=4M";

nlohmann::json report_of(const fs::path& recording, const std::string& name) {
  return nlohmann::json::parse(run_command({"report", recording, "--report", name, "--format=json"}).out);
}

// How much the size limit has dropped depends on how the threads' records fell into chunks.
std::string coverage_of(const fs::path& recording) {
  const std::string covers = report_of(recording, "history").at("covers");
  return std::regex_replace(without_measurements(covers), std::regex("[0-9.]+ [KM]iB"), "<size>") + "\n";
}

struct WindowCase {
  const char* name;
  std::vector<std::string> variables;
  size_t launches;
  size_t windows;
};

class Windows : public Library, public testing::WithParamInterface<WindowCase> {};

TEST_P(Windows, KeepTheirLaunchesAndAllGraphBuilding) {
  std::vector<std::string> variables = GetParam().variables;
  for (std::string& variable : variables) variable.insert(0, "CUPTI_TRACE_");
  const Process process = trace("marks-ranges", variables);
  EXPECT_EQ(process.device.launches.size(), GetParam().launches);
  EXPECT_EQ(process.coverage.periods.size(), GetParam().windows);
  EXPECT_EQ(process.status.notices.size(), GetParam().windows == 0 ? 1 : 0);
  EXPECT_EQ(sampled_launches(process).empty(), process.device.launches.empty());
  EXPECT_EQ(instantiated(process, 0).nodes.size(), 2);
  EXPECT_THAT(losses(process), IsEmpty());
}

const std::vector<WindowCase> kWindowCases = {
    {"FirstRange", {"CAPTURE_RANGE=cudaProfilerApi"}, 5, 1},
    {"EachRange", {"CAPTURE_RANGE=cudaProfilerApi", "CAPTURE_RANGE_END=repeat"}, 15, 3},
    {"FromTheFirstOn", {"CAPTURE_RANGE=cudaProfilerApi", "CAPTURE_RANGE_END=none"}, 19, 1},
    {"TwoNestedNvtxRanges", {"CAPTURE_RANGE=nvtx:step", "CAPTURE_RANGE_END=repeat:2"}, 10, 2},
    {"NvtxInNodeMode",
     {"CAPTURE_RANGE=nvtx", "NVTX_CAPTURE=step@*", "GRAPH_TRACE=node", "ORIGINS=none"},
     5,
     1},
    {"NvtxOfAnotherDomain", {"CAPTURE_RANGE=nvtx:step@other"}, 0, 0},
    {"DelayBeyondTheEnd", {"DELAY=1h"}, 0, 0},
    {"DurationBeyondTheEnd", {"DURATION=1h"}, 21, 1}};
INSTANTIATE_TEST_SUITE_P(Library, Windows, testing::ValuesIn(kWindowCases),
                         [](const auto& test) { return test.param.name; });

class Steered : public Library {
 protected:
  void serve(const Subprocess& server, int request) const {
    write_file(folder_ / std::to_string(request), "");
    server.await_output(request == 3 ? "done" : "awaiting " + std::to_string(request + 1));
  }
};

TEST_F(Steered, CtlStartsAndStopsAndTimesNodes) {
  Subprocess server(injected("serves", {"CUPTI_TRACE_GRAPH_TRACE=graph", "CUPTI_TRACE_CAPTURE_RANGE=ctl",
                                        "CUPTI_TRACE_ORIGINS=none"}));
  server.await_output("awaiting 1");
  expect_output("run: ctl start", 0, command({"ctl", "out", "start"}));
  serve(server, 1);
  EXPECT_EQ(command({"ctl", "out", "stop"}).status, 0);
  serve(server, 2);
  EXPECT_EQ(command({"ctl", "out", "nodes", "1h"}).status, 0);
  serve(server, 3);
  EXPECT_EQ(server.wait().status, kProgramStatus);

  const Process process = load_one(folder_ / "out");
  EXPECT_EQ(process.device.launches.size(), 20);
  EXPECT_THAT(sampled_launches(process), ElementsAre(10, 11, 12, 13, 14, 15, 16, 17, 18, 19));
  EXPECT_EQ(process.coverage.periods.size(), 2);
  expect_text("run: coverage of two windows", coverage_of(folder_ / "out"));
  expect_output("errors: ctl after the run", 2, command({"ctl", "out", "stop"}));
  expect_output("errors: ctl nodes with a bad time", 2, command({"ctl", "out", "nodes", "soon"}));
}

TEST_F(Steered, DelayOpensTheWindowAndDurationClosesIt) {
  Subprocess server(injected("serves", {"CUPTI_TRACE_DELAY=1s", "CUPTI_TRACE_DURATION=300ms"}));
  server.await_output("awaiting 1");
  // The end of a window that is still open is the present.
  for (Process live;
       live.coverage.periods.empty() || live.coverage.periods.back().end == live.coverage.last_time;
       usleep(10'000))
    live = load_one(folder_ / "out");
  for (int request = 1; request <= 3; ++request) serve(server, request);
  EXPECT_EQ(server.wait().status, kProgramStatus);
  const Process process = load_one(folder_ / "out");
  EXPECT_EQ(process.coverage.periods.size(), 1);
  EXPECT_THAT(process.device.launches, IsEmpty());
}

TEST_F(Library, SizeLimitKeepsGraphBuildingFailuresTheNewestLaunchesAndAHistogramOfAll) {
  const Process process =
      trace("launches-for-long", {kSmall, "CUPTI_TRACE_FINISH=off", "CUPTI_TRACE_GRAPH_TRACE=graph"});
  EXPECT_LE(fs::file_size(process.identity.file), kLimit);
  EXPECT_EQ(process.built.executables.size(), 4);
  EXPECT_EQ(process.host.failures.size(), 4);
  EXPECT_THAT(process.device.launches.size(), testing::AllOf(testing::Gt(10), testing::Lt(100'000)));
  EXPECT_THAT(losses(process), IsEmpty());

  const auto histories = histories_of(process);
  const record::Histogram& first = histories.begin()->second.histogram;
  EXPECT_EQ(first.count, 110'000);
  EXPECT_EQ(histories.rbegin()->second.histogram.count, 30'000);
  EXPECT_EQ(first.slowest.front().duration, 1'000'000'000);
  EXPECT_NEAR(static_cast<double>(percentile_of(first, 99)), 1000, 16);

  const nlohmann::json report = report_of(folder_ / "out", "history");
  const nlohmann::json& busiest = report.at("history").at(0);
  EXPECT_EQ(busiest.at("replays"), 110'000);
  EXPECT_GT(busiest.at("dropped"), 0);
  EXPECT_EQ(busiest.at("total ns"), (109'999 * 1000) + 1'000'000'000);
  expect_text("run: coverage at the size limit", coverage_of(folder_ / "out"));
  const std::vector<std::string> of_one = {"report", "out", "--report=history", "--graph=1", "--format=json"};
  const std::string raw = command(of_one).out;
  EXPECT_EQ(nlohmann::json::parse(raw).at("histogram").at(0).at("replays"), 109'999);
  EXPECT_EQ(command({"finish", "out"}).status, 0);
  EXPECT_EQ(command(of_one).out, raw);
}

TEST_F(Library, FileAtItsLimitIsReadWhileItIsWrittenAndAfterAKill) {
  Subprocess program(injected("launches-until-killed", {kSmall, "CUPTI_TRACE_GRAPH_TRACE=graph"}));
  program.await_output("past the limit");
  const auto expect_whole = [&] {
    const Process process = load_one(folder_ / "out");
    EXPECT_EQ(process.host.failures.size(), 4);
    EXPECT_THAT(losses(process), testing::Each(testing::StartsWith("launches-without-work")));
  };
  for (int reading = 0; reading < 10; ++reading) expect_whole();
  EXPECT_EQ(command({"export", "out", "-o", "live.json"}).status, 0);
  expect_text("run: coverage at the size limit, while it runs", coverage_of(folder_ / "out"));
  const auto findings = nlohmann::json::parse(command({"check", "out", "--format=json"}).out).at("findings");
  EXPECT_EQ(
      std::ranges::count_if(findings, [](const auto& one) { return one.at("id") == "instantiate-failed"; }),
      1);
  kill(program.pid(), SIGKILL);
  program.wait();
  expect_whole();
  EXPECT_EQ(histories_of(load_one(folder_ / "out")).begin()->second.histogram.slowest.front().duration,
            1'000'000'000);
}

TEST_F(Library, ShortLivedThreadsDoNotUseUpTheLimitAndAnIdleGraphKeepsItsHistogram) {
  const Process process = trace("thread-for-each-request", {kSmall, "CUPTI_TRACE_GRAPH_TRACE=node"});
  EXPECT_TRUE(process.status.ended);
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_GT(process.coverage.evicted_bytes, 0);
  const auto histories = histories_of(process);
  ASSERT_EQ(histories.size(), 2);
  EXPECT_EQ(histories.begin()->second.histogram.count, 1);
  EXPECT_EQ(histories.rbegin()->second.histogram.count, 15'000);
}

TEST_F(Library, RangeAroundAWholeWindowIsKept) {
  EXPECT_EQ(trace("marks-ranges", {"CUPTI_TRACE_CAPTURE_RANGE=cudaProfilerApi"}).host.annotations.at(0).text,
            "epoch");
}

TEST_F(Library, GraphBuildingThatFillsTheLimitIsStoppedAndTheRestGoesOn) {
  const Process process = trace("builds-for-long", {kSmall, "CUPTI_TRACE_FINISH=off"});
  EXPECT_LE(fs::file_size(process.identity.file), kLimit);
  expect_text("tracer: graph building that reaches --max-size", without_measurements(outcome_.err));
  EXPECT_TRUE(process.status.counters.contains(Counter::kGraphBuildingDropped));
  EXPECT_THAT(process.built.executables.size(), testing::AllOf(testing::Gt(1000), testing::Lt(20'000)));
  EXPECT_EQ(process.host.failures.size(), 4);
  EXPECT_EQ(process.device.launches.back().timing, Timing::kWhole);
  EXPECT_TRUE(process.status.ended);
  EXPECT_EQ(command({"check", "out"}).status, 2);
}

TEST_F(Library, AfterWarmUpSamplesFallIntoUnderOneStepInAHundred) {
  std::set<size_t> steps;
  for (const size_t launch : sampled_launches(trace("serves-many-sizes", {"CUPTI_TRACE_FINISH=off"}))) {
    if (launch >= 10'000) steps.insert(launch / 30);
  }
  EXPECT_THAT(steps.size(), testing::AllOf(testing::Gt(0), testing::Le(16)));
}

TEST_F(Library, LateSamplesGrowRarerAndGoOn) {
  const std::vector<size_t> samples =
      sampled_launches(trace("launches-many-times", {"CUPTI_TRACE_FINISH=off"}));
  ASSERT_GT(samples.back(), 145'000);
  EXPECT_GT(samples.back() - samples[samples.size() - 2], 2000);
}

using Jobs = WithStandin;

TEST_F(Jobs, WorkersWithoutARankGoByGpuAndTitle) {
  const Outcome outcome = command(
      {"-o", "out", "sh", "-c",
       R"(CUDA_VISIBLE_DEVICES=5 "$0" basic; CUDA_VISIBLE_DEVICES=3,4 "$0" names-itself)", kStandinProgram});
  const Trace trace = load(folder_ / "out");
  ASSERT_EQ(trace.processes.size(), 2) << outcome.err;
  const nlohmann::json rows = report_of(folder_ / "out", "ranks").at("ranks");
  std::set<std::string> names;
  for (const auto& row : rows) names.insert(without_measurements(row.at("process").get<std::string>()));
  const auto events = nlohmann::json::parse(read_file(folder_ / "out.json")).at("traceEvents");
  for (const auto& event : events) {
    if (event.value("name", "") == "process_name")
      names.insert(without_measurements(event.at("args").at("name").get<std::string>()));
  }
  expect_text("run: workers' names in reports and the timeline", text_of_lines({names.begin(), names.end()}));
  std::set<std::pair<std::string, std::string>> workers;
  for (const Process& process : trace.processes)
    workers.emplace(process.identity.gpu, process.identity.title);
  EXPECT_THAT(workers, ElementsAre(testing::Pair("3", "server: worker 3"), testing::Pair("5", "")));
}

TEST_F(Jobs, HelperThatOutlivesItsRankDoesNotKeepTheTraceFromBeingWritten) {
  Subprocess rank(here({kCommand, "-o", "out", "sh", "-c",
                        R"("$0" serves >log & until [ -s log ]; do sleep 0.01; done)", kStandinProgram},
                       {"SLURM_STEP_ID=1"}));
  EXPECT_EQ(rank.wait().status, 0);
  EXPECT_TRUE(load_one(folder_ / "out").status.running);
  EXPECT_TRUE(fs::exists(folder_ / "out.json"));
  for (const char* request : {"1", "2", "3"}) write_file(folder_ / request, "");
  while (is_being_written(files_in(folder_ / "out.ctrace").at(0))) usleep(1000);
}

TEST_F(Jobs, WrappersInsideALauncherReplaceAnOlderRunTogetherAndLeaveOneTrace) {
  const std::vector<std::pair<std::string, std::string>> launchers = {
      {"SLURM_PROCID", "SLURM_STEP_ID=4"},
      {"PMIX_RANK", "PMIX_NAMESPACE=77"},
      {"RANK", "TORCHELASTIC_RUN_ID=9"},
      {"RANK", "TORCHELASTIC_ERROR_FILE=job/attempt_0/0/error.json"}};
  for (const auto& [rank, job] : launchers) {
    const Outcome outcome = run(
        here({"sh", "-c", R"(for i in 0 1 2 3 4 5; do env "$2=$i" "$0" -f -o out "$1" basic & done; wait)",
              kCommand, kStandinProgram, rank},
             {job, "CUPTI_TRACE_ORIGINS=none"}));  // resolving symbols would take most of the time
    EXPECT_EQ(files_in(folder_ / "out.ctrace").size(), 6) << outcome.err;
    const auto processes = nlohmann::json::parse(read_file(folder_ / "out.json"))["cuptiTrace"]["processes"];
    ASSERT_EQ(processes.size(), 6) << outcome.err;
    EXPECT_EQ(processes[5]["rank"], 5);
  }
}

}  // namespace
}  // namespace ctrace::test
