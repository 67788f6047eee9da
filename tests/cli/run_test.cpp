#include <gmock/gmock.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>

#include "tests/support/expected.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

using Wrapper = WithStandin;

TEST_F(Wrapper, LeavesATraceAndARecordingNamedAfterTheProgram) {
  for (const char* name : {"standin_program-1", "standin_program-2"}) {
    const Outcome outcome = command({"--origins=none", kStandinProgram, "basic"});
    EXPECT_EQ(outcome.out, "done\n");
    expect_output(std::string("run: summary of ") + name, kProgramStatus, without_measurements(outcome));
    EXPECT_TRUE(fs::exists(folder_ / (std::string(name) + ".json")));
    EXPECT_EQ(load_one(folder_ / name).device.launches.size(), 50);
  }
}

TEST_F(Wrapper, FlagsReachTheLibrary) {
  EXPECT_EQ(command({"run", "-o", "a b/100%%.json", "--sample-every", "25", "--export=json.gz", "--",
                     kStandinProgram, "basic"})
                .status,
            kProgramStatus);
  EXPECT_THAT(sampled_launches(load_one(folder_ / "a b/100%")), testing::ElementsAre(0, 25));
  EXPECT_TRUE(fs::exists(folder_ / "a b/100%.json.gz"));
}

TEST_F(Wrapper, EachSpellingOfAFlagSetsItsVariable) {
  struct Flag {
    std::vector<std::string> spellings;
    std::string variable;
    std::string value;
  };
  const std::vector<Flag> flags = {{{"--graph-trace", "--cuda-graph-trace"}, "GRAPH_TRACE", "node"},
                                   {{"--sample-every"}, "SAMPLE_EVERY", "5"},
                                   {{"-y", "--delay"}, "DELAY", "3s"},
                                   {{"-d", "--duration"}, "DURATION", "4s"},
                                   {{"-c", "--capture-range"}, "CAPTURE_RANGE", "nvtx"},
                                   {{"-p", "--nvtx-capture"}, "NVTX_CAPTURE", "step"},
                                   {{"--capture-range-end"}, "CAPTURE_RANGE_END", "repeat:2"},
                                   {{"--max-size"}, "MAX_SIZE", "8M"},
                                   {{"--origins"}, "ORIGINS", "python"},
                                   {{"--export"}, "EXPORT", "none"},
                                   {{"--driver-queries"}, "DRIVER_QUERIES", "off"},
                                   {{"--cupti"}, "CUPTI", "libcuda.so.1"}};
  for (const bool first_spelling : {true, false}) {
    std::vector<std::string> arguments;
    std::vector<std::string> variables;
    for (const auto& [spellings, variable, value] : flags) {
      arguments.insert(arguments.end(), {first_spelling ? spellings.front() : spellings.back(), value});
      variables.push_back(("CUPTI_TRACE_" + variable).append("=").append(value));
    }
    arguments.emplace_back("env");
    EXPECT_THAT(lines_of(command(arguments).out), testing::IsSupersetOf(variables));
  }
}

TEST_F(Wrapper, DelayLeavesOutTheLaunchesBeforeItAndKeepsThoseAfter) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::system_clock;
  write_file(folder_ / "1", "");  // the first ten launches are made at once
  std::optional<Subprocess> server;
  Clock::time_point due;
  // A machine that is too slow to make them within the delay gets a longer one.
  for (auto delay = 400ms; !server || Clock::now() > due - 50ms; delay *= 4) {
    server.reset();
    const std::string time = std::to_string(delay.count()) + "ms";
    fs::remove_all(folder_ / "out.ctrace");
    due = Clock::now() + delay;
    server.emplace(here({kCommand, "-o", "out", "--delay", time, kStandinProgram, "serves"}));
    server->await_output("awaiting 2");
  }
  for (; load_one(folder_ / "out").coverage.periods.empty(); usleep(10'000))
    ASSERT_LT(Clock::now(), due + 120s) << "the delay never ended";
  for (const char* request : {"2", "3"}) write_file(folder_ / request, "");
  EXPECT_EQ(server->wait().status, kProgramStatus);

  const Process process = load_one(folder_ / "out");
  EXPECT_EQ(process.device.launches.size(), 20);
  EXPECT_EQ(instantiated(process, 0).nodes.size(), 2) << "the graph was built before the delay ended";
  ASSERT_EQ(process.coverage.periods.size(), 1);
  // The delay counts from a file's time, which can be a tick of the kernel's clock early.
  EXPECT_GT(std::chrono::nanoseconds(process.identity.epoch + process.coverage.periods[0].start),
            due.time_since_epoch() - 50ms);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Wrapper, RunsWithOneIdShareARecordingAndHaveTheirLaunchersRanks) {
  for (const char* rank : {"OMPI_COMM_WORLD_RANK=1", "PMI_RANK=2"})
    ASSERT_EQ(command({"-o", "out", kStandinProgram, "basic"}, {"CUPTI_TRACE_RUN_ID=a", rank}).status,
              kProgramStatus);
  EXPECT_EQ(command({"-o", "out", kStandinProgram, "basic"}, {"CUPTI_TRACE_RUN_ID=b"}).status, 2);
  const Trace trace = load(folder_ / "out");
  ASSERT_EQ(trace.processes.size(), 2);
  EXPECT_EQ(trace.processes[0].identity.info.rank, 1);
  EXPECT_EQ(trace.processes[1].identity.info.rank, 2);
}

TEST_F(Wrapper, StreamsArgumentsAndStatusAreTheProgramsOwn) {
  Invocation invocation =
      here({kCommand, "sh", "-c", R"(cat; echo "$@"; exit 42)", "sh", "-o", "--help", "export"});
  invocation.input = "typed\n";
  const Outcome outcome = run(invocation);
  EXPECT_EQ(outcome.out, "typed\n-o --help export\n");
  EXPECT_EQ(outcome.status, 42);
  expect_text("run: program without CUDA", outcome.err);
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Wrapper, ProcessIdInTheNameIsTheProgramsOwn) {
  const Outcome outcome = command({"-o", "p%p", "sh", "-c", R"(echo $$; exec "$0" basic)", kStandinProgram});
  EXPECT_TRUE(fs::exists(folder_ / ("p" + lines_of(outcome.out).at(0) + ".json")));
}

TEST_F(Wrapper, DiesOfTheSignalThatKilledTheProgram) {
  EXPECT_EQ(command({"sh", "-c", "kill -TERM $$"}).signal, SIGTERM);
}

TEST_F(Wrapper, ProgramInheritsAnIgnoredChildSignalAndKeepsItsStatus) {
  for (const char* children : {"--default-signal=CHLD", "--ignore-signal=CHLD"}) {
    const std::string untraced = run(here({"env", children, "grep", "^Sig[BI]", "/proc/self/status"})).out;
    EXPECT_THAT(untraced, HasSubstr("SigIgn"));
    EXPECT_EQ(run(here({"env", children, kCommand, "grep", "^Sig[BI]", "/proc/self/status"})).out, untraced);
    EXPECT_EQ(run(here({"env", children, kCommand, kStandinProgram, "basic"})).status, kProgramStatus);
  }
}

TEST_F(Wrapper, StatusesOfAShellForWhatCannotBeRun) {
  write_file(folder_ / "plain", "");
  EXPECT_EQ(command({"no-such-program"}).status, 127);
  EXPECT_EQ(command({"./plain"}).status, 126);
}

TEST_F(Wrapper, EachSignalReachesTheProgramExactlyOnce) {
  Subprocess wrapper(here({kCommand, kBuildFolder / "tests/signal_counter"}));
  wrapper.await_output("ready");
  // Real-time signals queue, so a second delivery cannot hide behind the first.
  kill(-wrapper.pid(), SIGRTMIN);
  wrapper.await_output("first");
  kill(wrapper.pid(), SIGRTMIN + 1);
  wrapper.await_output("second");
  kill(wrapper.pid(), SIGTERM);
  const Outcome outcome = wrapper.wait();
  EXPECT_EQ(outcome.out, "ready\nfirst\nsecond\nterminated\n");
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(Wrapper, TakenNameIsRefusedBeforeTheProgramStartsUnlessForced) {
  ASSERT_EQ(command({"-o", "out", kStandinProgram, "basic"}).status, kProgramStatus);
  const Outcome refused = command({"-o", "out", kStandinProgram, "forks"});

  EXPECT_THAT(refused.out, IsEmpty());
  expect_output("errors: run with a name that is taken", 2, refused);
  EXPECT_EQ(command({"--force", "-o", "out", kStandinProgram, "forks"}).status, kProgramStatus);
  EXPECT_EQ(load_one(folder_ / "out").device.launches.size(), 6);
}

TEST_F(Wrapper, FilesThatAreNotItsToReplaceAreKept) {
  ASSERT_EQ(
      command({"-o", "out", "sh", "-c", R"(echo mine >out.json; exec "$0" basic)", kStandinProgram}).status,
      kProgramStatus);
  EXPECT_TRUE(fs::exists(folder_ / "out.ctrace.json"));
  expect_output("errors: run -f over the user's out.json", 2, command({"-f", "-o", "out", "true"}));
  EXPECT_EQ(read_file(folder_ / "out.json"), "mine\n");
  fs::remove(folder_ / "out.json");
  EXPECT_EQ(command({"-f", "-o", "out", "no-such-program"}).status, 127);
  write_file(folder_ / "out.ctrace/killed-at-once.rec", "");
  EXPECT_EQ(load_one(folder_ / "out").device.launches.size(), 50);
}

TEST_F(Wrapper, StopsAndContinuesWithTheProgram) {
  Subprocess wrapper(here({kCommand, kBuildFolder / "tests/signal_counter"}));
  wrapper.await_output("ready");
  kill(wrapper.pid(), SIGTSTP);
  int status = 0;
  waitpid(wrapper.pid(), &status, WUNTRACED);
  EXPECT_TRUE(WIFSTOPPED(status));
  kill(wrapper.pid(), SIGCONT);
  kill(wrapper.pid(), SIGTERM);
  EXPECT_EQ(wrapper.wait().out, "ready\nterminated\n");
}

TEST_F(Wrapper, WhatIsKnownBeforehandIsSaidBeforehand) {
  const std::map<std::string, std::string> flags = {
      {"run with an output that cannot be written", "--output=/proc/nowhere/out"},
      {"run with an unknown mode", "--graph-trace=all"},
      {"run with a bad delay", "--delay=soon"},
      {"run with a missing --cupti", "--cupti=/no/libcupti.so"}};
  for (const auto& [title, flag] : flags) {
    const Outcome outcome = command({flag, "echo", "started"});
    EXPECT_THAT(outcome.out, IsEmpty());
    expect_output("errors: " + title, 2, outcome);
  }
}

TEST_F(Wrapper, UnusableDriverOrCuptiIsSaidFirstAndTheProgramStillRuns) {
  const std::vector<std::string> program = {"sh", "-c", "echo started >&2; exit 3"};
  expect_output("run: CUPTI that is too old", 3, command(program, {"STANDIN_VERSION=18"}));
  fs::create_symlink(kLibrary, folder_ / "libcuda.so.1");
  expect_output("run: no driver", 3, command(program, {"LD_LIBRARY_PATH=" + folder_.path().string()}));
}

TEST_F(Wrapper, InstalledTreeWorksUnderAnyPrefix) {
  ASSERT_EQ(run({.words = {CTRACE_CMAKE, "--install", kBuildFolder, "--prefix", folder_ / "first"}}).status,
            0);
  fs::rename(folder_ / "first", folder_ / "moved here");
  EXPECT_EQ(
      run(here({folder_ / "moved here/bin/cupti-trace", "-o", "wrapped", kStandinProgram, "basic"})).status,
      kProgramStatus);
  run(injected("basic",
               {"CUDA_INJECTION64_PATH=" + (folder_ / "moved here/lib/libcupti_trace.so").string()}));
  EXPECT_TRUE(fs::exists(folder_ / "wrapped.json") && fs::exists(folder_ / "out.json"));
}

}  // namespace
}  // namespace ctrace::test
