#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>

#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

using Wrapper = WithStandin;

TEST_F(Wrapper, LeavesATraceAndARecordingNamedAfterTheProgram) {
  for (const char* name : {"standin_program-1", "standin_program-2"}) {
    const Outcome outcome = command({kStandinProgram, "basic"});
    EXPECT_EQ(outcome.status, kProgramStatus);
    EXPECT_EQ(outcome.out, "done\n");
    EXPECT_THAT(outcome.err, HasSubstr(std::string("wrote ") + name + ".json and " + name + ".ctrace"));
    EXPECT_EQ(load_one(folder_ / name).launches.size(), 50);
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

TEST_F(Wrapper, StreamsArgumentsAndStatusAreTheProgramsOwn) {
  Invocation invocation =
      here({kCommand, "sh", "-c", R"(cat; echo "$@"; exit 42)", "sh", "-o", "--help", "export"});
  invocation.input = "typed\n";
  const Outcome outcome = run(invocation);
  EXPECT_EQ(outcome.out, "typed\n-o --help export\n");
  EXPECT_EQ(outcome.status, 42);
  EXPECT_THAT(outcome.err, HasSubstr("the program did not initialise CUDA"));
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
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.out, IsEmpty());
  EXPECT_THAT(refused.err, HasSubstr("replace it with -f"));
  EXPECT_EQ(command({"-f", "-o", "out", kStandinProgram, "forks"}).status, kProgramStatus);
  EXPECT_EQ(load_one(folder_ / "out").launches.size(), 6);
}

TEST_F(Wrapper, FilesThatAreNotItsToReplaceAreKept) {
  ASSERT_EQ(
      command({"-o", "out", "sh", "-c", R"(echo mine >out.json; exec "$0" basic)", kStandinProgram}).status,
      kProgramStatus);
  EXPECT_TRUE(fs::exists(folder_ / "out.ctrace.json"));
  EXPECT_THAT(command({"-f", "-o", "out", "true"}).err, HasSubstr("out.json is not a trace of ours"));
  EXPECT_EQ(read_file(folder_ / "out.json"), "mine\n");
  fs::remove(folder_ / "out.json");
  EXPECT_EQ(command({"-f", "-o", "out", "no-such-program"}).status, 127);
  write_file(folder_ / "out.ctrace/killed-at-once.rec", "");
  EXPECT_EQ(load_one(folder_ / "out").launches.size(), 50);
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
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"-o", "/proc/nowhere/out"}, "cannot create /proc/nowhere/out.ctrace"},
      {{"--graph-trace=all"}, "expected one of sampled, node, graph"},
      {{"--cupti=/no/libcupti.so"}, "cannot open /no/libcupti.so"},
      {{"--graph-trase=node"}, "--graph-trase=node"}};
  for (auto [arguments, message] : cases) {
    arguments.insert(arguments.end(), {"echo", "started"});
    const Outcome outcome = command(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.out, IsEmpty());
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Wrapper, UnusableDriverOrCuptiIsSaidFirstAndTheProgramStillRuns) {
  const std::vector<std::string> program = {"sh", "-c", "echo started >&2"};
  EXPECT_THAT(command(program, {"STANDIN_VERSION=18"}).err,
              testing::ContainsRegex("is CUPTI 11.0.*\nstarted"));
  fs::create_symlink(kLibrary, folder_ / "libcuda.so.1");
  EXPECT_THAT(command(program, {"LD_LIBRARY_PATH=" + folder_.path().string()}).err,
              testing::ContainsRegex("no NVIDIA driver.*\nstarted"));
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
