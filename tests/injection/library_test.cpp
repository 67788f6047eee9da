// The real libcupti_trace.so, loaded against the stand-in.
#include <gmock/gmock.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <set>

#include "tests/support/expected.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A forked child has lost the threads that point to some memory.
const std::string kNoLeakCheck = "LSAN_OPTIONS=detect_leaks=0";

void expect_one_notice(const std::string& title, const Process& process) {
  EXPECT_EQ(process.status.notices.size(), 1);
  expect_text("tracer: " + title, text_of_lines(process.status.notices));
}

void expect_one_line(const std::string& title, const Outcome& outcome) {
  EXPECT_EQ(lines_of(outcome.err).size(), 1);
  expect_text("tracer: " + title, without_measurements(outcome.err));
}

TEST_F(Library, RecordsAGraphAndLeavesItsTraceAtExit) {
  const Process process = trace("basic");
  const Graph& graph = instantiated(process, 0);
  EXPECT_THAT(edges_of(graph), ElementsAre("0<-", "1<-0"));
  EXPECT_EQ(process.strings.readable(params_of<KernelNode>(graph, 1).function), "fill(int*, int)");
  EXPECT_EQ(params_of<KernelNode>(graph, 1).arguments,
            (std::vector{bytes_like(uint64_t{0x7000}), bytes_like(2)}));
  EXPECT_THAT(sampled_launches(process), ElementsAre(0, 8, 40));
  expect_all_work_tied(process);
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_TRUE(process.status.ended);
  EXPECT_TRUE(fs::exists(folder_ / "out.json"));
  EXPECT_EQ(outcome_.out, "done\n");
}

TEST_F(Library, RecordsEachCallOnceUnderTheNameThatTheUserWrote) {
  const Process process = trace("basic");
  std::multiset<std::string> names;
  for (const Call& call : process.host.calls) names.insert(process.strings.raw(call.name));
  EXPECT_THAT(std::set(names.begin(), names.end()),
              ElementsAre("cuGraphAddKernelNode", "cuGraphCreate", "cuGraphInstantiateWithParams",
                          "cudaGraphLaunch"));
  EXPECT_EQ(names.count("cudaGraphLaunch"), 50);
}

TEST_F(Library, EightThreadsNeverMeetTheSwitchWhereCuptiWouldCrash) {
  const Process process = trace("threads");
  EXPECT_EQ(process.device.launches.size(), 8 * 40 * 12);
  EXPECT_EQ(std::ranges::count(process.device.launches, Timing::kNothing, &Launch::timing), 0);
  expect_all_work_tied(process);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Library, TableLockKeepsApartWhatWouldCrashCupti) {
  for (const char* script : {"churns-after-a-conditional", "churns-for-device-launch"}) {
    for (const char* version : {"STANDIN_VERSION=26", "STANDIN_VERSION=130001"}) {
      const Process process = trace(script, {version});
      EXPECT_EQ(outcome_.out, "done\n") << script << " " << version;
      EXPECT_EQ(process.device.launches.size(), 2 * 40 * 2);
      EXPECT_THAT(losses(process), IsEmpty());
      fs::remove_all(folder_ / "out.ctrace");
      fs::remove(folder_ / "out.json");
    }
  }
}

TEST_F(Library, TimeInTheQueueDoesNotCountAsHoldingTheTableLock) {
  EXPECT_EQ(trace("queues-for-long", {"CUPTI_TRACE_GRAPH_TRACE=node"}).device.launches.size(), 20);
  EXPECT_EQ(outcome_.out, "done\n");
}

TEST_F(Library, TableLockIsNotAwaitedForEver) {
  EXPECT_EQ(
      trace("launch-awaits-an-instantiation", {"CUPTI_TRACE_GRAPH_TRACE=graph"}).built.executables.size(), 2);
  EXPECT_EQ(outcome_.out, "done\n");
}

TEST_F(Library, RelaunchWithAnUnfreedAllocationFailsWithoutACrash) {
  const Process process = trace("unfreed-allocation", {"CUPTI_TRACE_GRAPH_TRACE=graph"});
  EXPECT_EQ(outcome_.out, "1\ndone\n");
  EXPECT_THAT(sampled_launches(process), ElementsAre(2, 3, 4));
  expect_one_notice("relaunch with an unfreed allocation", process);
}

TEST_F(Library, PointersOfFailedCallsAreNotFollowed) {
  const Process process = trace("bad-pointers");
  EXPECT_EQ(process.host.failures.size(), 4);
  EXPECT_EQ(process.call(process.host.failures.at(2).moment.correlation)->stream, Address{16});
}

TEST_F(Library, NodesOfUnknownTypesAndCallsAreKeptAndCounted) {
  const Process process = trace("from-the-future");
  EXPECT_THAT(types_of(process.built.graphs.begin()->second), ElementsAre("unknown", "unknown"));
  EXPECT_EQ(params_of<UnknownNode>(process.built.graphs.begin()->second, 0).type_number, 15);
  EXPECT_THAT(losses(process), ElementsAre("unknown-nodes=2"));
}

TEST_F(Library, CorrelationIdsGoOnPastTheirWrap) {
  const Process process = trace("basic", {"STANDIN_FIRST_CORRELATION=4294967280"});
  EXPECT_GT(number(process.device.launches.back().moment.correlation), uint64_t{1} << 32U);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Library, ForkedChildLeavesItsParentsRecordingAlone) {
  const Process process = trace("forks", {kNoLeakCheck});
  EXPECT_EQ(process.built.graphs.size(), 1);
  EXPECT_EQ(process.device.launches.size(), 6);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Library, KillLeavesTheCallThatWasUnderWayAndAnExportMarkedCutShort) {
  Subprocess program(injected("hangs", {"CUPTI_TRACE_ORIGINS=none"}));
  program.await_output("waiting");
  // What is said of launches that have not been flushed yet would vary.
  for (int attempt = 0; !losses(load_one(folder_ / "out")).empty(); usleep(10'000))
    ASSERT_LT(++attempt, 10'000);
  EXPECT_TRUE(load_one(folder_ / "out").status.running);
  expect_output("run: finish while the process runs", 0, without_measurements(command({"finish", "out"})));
  kill(program.pid(), SIGKILL);
  EXPECT_EQ(program.wait().signal, SIGKILL);
  expect_output("run: export after a kill", 0,
                without_measurements(command({"export", "out.ctrace/", "-o", "cut.json"})));
  EXPECT_THAT(read_file(folder_ / "cut.json"), HasSubstr(R"("cut short":true)"));
  EXPECT_FALSE(load_one(folder_ / "out").host.calls.back().returned);
  EXPECT_FALSE(load_one(folder_ / "out").status.ended);
}

TEST_F(Library, FileSizeLimitStopsTheRecordingAndNotTheProgram) {
  EXPECT_FALSE(trace("outgrows-file-size-limit").status.ended);
  expect_one_line("file size limit", outcome_);
}

TEST_F(Library, FullDiskStopsTheRecordingAndNotTheProgram) {
  if (!can_mount_small_disk()) GTEST_SKIP() << "needs user namespaces";
  Invocation invocation = injected("launches-for-long", {"CUPTI_TRACE_OUTPUT=disk/out"});
  invocation.words = with_small_disk(invocation.words);
  const Outcome outcome = run(invocation);
  EXPECT_EQ(outcome.status, kProgramStatus);
  // No expected text: a refresh where this test is skipped would drop it.
  EXPECT_THAT(lines_of(outcome.err), ElementsAre(HasSubstr(std::strerror(ENOSPC))));
  EXPECT_THAT(losses(load_one(folder_ / "out")), testing::Contains("recording-stopped=1"));
}

TEST_F(Library, FolderThatVanishesIsExplainedInOneLine) {
  const Outcome outcome = run(injected("loses-its-folder"));
  EXPECT_EQ(outcome.status, kProgramStatus);
  expect_one_line("folder that vanishes", outcome);
}

TEST_F(Library, ForkAmongLaunchingThreadsHarmsNobody) {
  EXPECT_TRUE(trace("forks-among-threads", {kNoLeakCheck}).status.ended);
}

TEST_F(Library, ExitInTheMiddleOfALaunchKeepsTheStatusAndTheRecording) {
  const Process process = trace("exits-in-a-launch");
  EXPECT_TRUE(process.status.ended);
  EXPECT_GE(process.device.launches.size(), 400);
}

TEST_F(Library, ThreadsThatExitAtOnceLeaveAWholeRecordingAndItsTrace) {
  const Process process = trace("exits-from-many-threads");
  EXPECT_TRUE(process.status.ended);
  EXPECT_EQ(process.device.launches.size(), 6400);
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_TRUE(fs::exists(folder_ / "out.json"));
}

TEST_F(Library, SecondThreadToExitEndsTheProcessIfTheFirstBlocks) {
  if (strverscmp(gnu_get_libc_version(), "2.41") >= 0) GTEST_SKIP() << "this glibc lets only one thread exit";
  EXPECT_TRUE(trace("exits-twice-and-blocks-once").status.ended);
}

TEST_F(Library, WorkerIsHeldBetweenCallsAtExitAndLetGoForWhoeverJoinsIt) {
  const Process process = trace("joins-a-worker-at-exit");
  EXPECT_THAT(process.host.calls, testing::Not(IsEmpty()));
  EXPECT_TRUE(std::ranges::all_of(process.host.calls, &Call::returned));
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Library, ProgramsFileUnderOurOldDescriptorIsNotWritten) {
  trace("closes-all-descriptors");
  EXPECT_EQ(fs::file_size(folder_ / "own-file"), 0);
  expect_one_line("descriptor that the program closed", outcome_);
}

TEST_F(Library, RelativeOutputSurvivesAChangeOfFolder) {
  trace("changes-folder");
  EXPECT_TRUE(fs::exists(folder_ / "out.json"));
}

TEST_F(Library, DependencyThatTheNewNodeOverwroteIsKept) {
  EXPECT_THAT(edges_of(trace("chains-through-one-variable").built.graphs.begin()->second),
              ElementsAre("0<-", "1<-0"));
}

TEST_F(Library, ProgramDoesNotHearOfTheFinishingProcess) {
  EXPECT_TRUE(trace("dies-with-its-children").status.ended);
}

TEST_F(Library, LastFlushIsBounded) {
  EXPECT_THAT(losses(trace("basic", {"STANDIN_FLUSH_HANGS=1"})), testing::Contains("flush-timed-out=1"));
}

TEST_F(Library, RunsUntracedIfCuptiHasAnotherSubscriber) {
  const Process process = trace("basic", {"STANDIN_TAKEN=1"});
  EXPECT_FALSE(process.identity.cuda);
  expect_one_notice("another tool has CUPTI", process);
}

TEST_F(Library, MissingCuptiIsExplained) {
  expect_one_notice("missing CUPTI", trace("basic", {"CUPTI_TRACE_CUPTI=/no/such/libcupti.so"}));
}

TEST_F(Library, CuptiOutsideTheKnownLayoutsIsNotUsed) {
  for (const char* version : {"18", "140000"}) {
    const Process process = trace("basic", {std::string("STANDIN_VERSION=") + version});
    EXPECT_FALSE(process.identity.cuda);
    expect_one_notice(std::string("CUPTI of API version ") + version, process);
    fs::remove_all(folder_ / "out.ctrace");
  }
}

TEST_F(Library, UntriedCuptiIsNeverSwitched) {
  const Process process = trace("basic", {"STANDIN_VERSION=24"});
  EXPECT_EQ(sampled_launches(process).size(), 50);
  expect_one_notice("untried CUPTI", process);
}

TEST_F(Library, UnwritableOutputIsExplainedInOneLine) {
  const Outcome outcome = run(injected("basic", {"CUPTI_TRACE_OUTPUT=/proc/nowhere/out"}));
  EXPECT_EQ(outcome.status, kProgramStatus);
  expect_one_line("output that cannot be written", outcome);
}

TEST_F(Library, TakenNameGivesWayToTheNextFreeOne) {
  trace("basic");
  trace("forks", {kNoLeakCheck, "CUPTI_TRACE_FINISH=off"});
  expect_one_line("name that is taken", outcome_);
  EXPECT_EQ(load_one(folder_ / "out").device.launches.size(), 50);
  EXPECT_EQ(load_one(folder_ / "out-1").device.launches.size(), 6);
}

TEST_F(Library, ProcessesUnderOneVariableShareARecording) {
  Invocation invocation = injected("basic");
  invocation.words = {"sh", "-c", R"("$0" basic & "$0" basic; wait)", kStandinProgram};
  run(invocation);
  const fs::path recording = folder_ / "out";
  EXPECT_EQ(load(recording).processes.size(), 2);
}

TEST_F(Library, ExportsOnlyItsEntryPoints) {
  EXPECT_THAT(
      lines_of(run({.words = {"nm", "-D", "--defined-only", "--format=just-symbols", kLibrary}}).out),
      ElementsAre("CuptiTraceAttach", "CuptiTracePosition", "CuptiTraceProbeSetup", "InitializeInjection",
                  "InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension"));
}

TEST_F(Library, NeedsOnlyTheCAndCxxRuntimes) {
  std::vector<std::string> needed = lines_of(run({.words = {"objdump", "-p", kLibrary}}).out);
  std::erase_if(needed, [](const std::string& line) { return line.find("NEEDED") == std::string::npos; });
  EXPECT_THAT(needed, testing::AllOf(
                          testing::Not(IsEmpty()),
                          testing::Each(testing::ContainsRegex(R"( (libc|libm|libgcc_s|ld-linux.*)\.so)"))));
}

}  // namespace
}  // namespace ctrace::test
