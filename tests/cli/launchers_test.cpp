// Which processes share a recording, under imitations of launchers and under scripts.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/graph_selection.h"
#include "recording/folder.h"
#include "recording/reader.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;

class Launchers : public WithStandin {
 protected:
  // In the script, `trace OPTIONS` runs the stand-in under the wrapper. The arguments are only for show.
  Outcome launch(const std::string& script, const std::vector<std::string>& arguments = {},
                 std::vector<std::string> variables = {}) const {
    std::vector<std::string> words = {
        "sh", "-c", R"(trace() { "$COMMAND" "$@" "$PROGRAM" basic; }; )" + script + "; wait"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    variables.insert(variables.end(), {"COMMAND=" + kCommand.string(), "PROGRAM=" + kStandinProgram,
                                       "CUPTI_TRACE_ORIGINS=none"});
    return run(here(words, variables));
  }

  // As MPICH's proxy for one host. A subshell, as of `trace &`, would pass for a second one.
  Outcome hydra(int host, const std::string& script, std::vector<std::string> variables = {}) const {
    return launch(
        script,
        {"hydra_pmi_proxy", "--control-port", "head:4000", "--pgid", "0", "--proxy-id", std::to_string(host)},
        std::move(variables));
  }

  // As one start of torchrun --rdzv-id=x on one of two hosts.
  Outcome torchrun(const std::string& start, int host, const std::string& script) const {
    const std::string rank = std::to_string(host);
    return launch(script, {},
                  {"TORCHELASTIC_RUN_ID=x", "WORLD_SIZE=2", "GROUP_RANK=" + rank, "RANK=" + rank,
                   "TORCHELASTIC_ERROR_FILE=" + start + "/attempt_0/0/error.json"});
  }

  [[nodiscard]] std::vector<uint32_t> ranks_in(const std::string& name) const {
    const Trace trace = load(folder_ / name);
    std::vector<uint32_t> ranks;
    ranks.reserve(trace.processes.size());
    for (const Process& process : trace.processes)
      ranks.push_back(process.identity.info.rank.value_or(kNone));
    return ranks;
  }

  [[nodiscard]] size_t processes_exported() const {
    return nlohmann::json::parse(read_file(folder_ / "out.json")).at("cuptiTrace").at("processes").size();
  }

  const std::string library_ = "CUDA_INJECTION64_PATH=" + kLibrary.string();
};

TEST_F(Launchers, RanksOfMpichShareARecordingAcrossHosts) {
  // Under Slurm, mpiexec starts its proxies as a step with one task a host.
  const std::vector<std::string> slurm = {"SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=1"};
  hydra(0, "for i in 0 1; do PMI_SIZE=3 PMI_RANK=$i $COMMAND -o out $PROGRAM basic & done", slurm);
  hydra(1, "PMI_SIZE=3 PMI_RANK=2 trace -o out", slurm);
  EXPECT_THAT(ranks_in("out"), ElementsAre(0, 1, 2));
  EXPECT_EQ(processes_exported(), 3);

  // A later job that listens on the same port, and was given -pmi-port.
  hydra(0, "for i in 0 1; do PMI_ID=$i $COMMAND -f -o out $PROGRAM basic & done");
  EXPECT_THAT(ranks_in("out"), ElementsAre(0, 1));
}

TEST_F(Launchers, RanksOfAnotherPmiLauncherShareARecordingOnTheirHost) {
  for (int job = 0; job < 2; ++job) launch("for i in 0 1; do PMI_SIZE=2 PMI_RANK=$i trace; done");
  EXPECT_THAT(ranks_in("standin_program-1"), ElementsAre(0, 1));
  EXPECT_THAT(ranks_in("standin_program-2"), ElementsAre(0, 1));
}

TEST_F(Launchers, ReusedRendezvousIdIsAnotherRun) {
  for (const int host : {0, 1}) torchrun("first" + std::to_string(host), host, "trace -o out");
  EXPECT_THAT(ranks_in("out"), ElementsAre(0, 1));
  const std::vector<fs::path> older = files_in(folder_ / "out.ctrace");

  expect_text("errors: rank with a name that is taken", torchrun("second", 1, "trace -o out").err);
  torchrun("second", 1, library_ + " CUPTI_TRACE_OUTPUT=out $PROGRAM basic");
  EXPECT_THAT(ranks_in("out-1"), ElementsAre(1));
  EXPECT_EQ(files_in(folder_ / "out.ctrace"), older);

  for (const int host : {1, 0}) torchrun("third" + std::to_string(host), host, "trace -f -o out");
  EXPECT_THAT(ranks_in("out"), ElementsAre(0, 1));
  for (const fs::path& file : older) EXPECT_FALSE(fs::exists(file));
}

TEST_F(Launchers, RanksThatTorchrunRestartsStayInTheirRun) {
  for (const int host : {0, 1}) torchrun("host" + std::to_string(host), host, "trace -f -o out");
  torchrun("host0", 1, "trace -f -o out");
  EXPECT_THAT(ranks_in("out"), ElementsAre(0, 1, 1));
}

TEST_F(Launchers, ReusedIdIsAnotherRunWithoutTorchrunsFolderToo) {
  const std::vector<std::string> job = {"WORLD_SIZE=2", "TORCHELASTIC_RUN_ID=x", "CUPTI_TRACE_ORIGINS=none"};
  EXPECT_EQ(command({"-o", "out", kStandinProgram, "basic"}, job).status, kProgramStatus);
  EXPECT_EQ(command({"-o", "out", kStandinProgram, "basic"}, job).status, 2);
  EXPECT_EQ(command({"-f", "-o", "out", kStandinProgram, "forks"}, job).status, kProgramStatus);
  EXPECT_EQ(load_one(folder_ / "out").device.launches.size(), 6);
}

TEST_F(Launchers, ForceWaitsForARankOnAnotherHostAndJoinsItsNewFolder) {
  launch("trace -o out");
  const fs::path older = files_in(folder_ / "out.ctrace").at(0);
  fs::create_directory(folder_ / "out.ctrace.lock");
  Subprocess rank(here({kCommand, "-f", "-o", "out", "--origins=none", kStandinProgram, "basic"},
                       {"CUPTI_TRACE_RUN_ID=job"}));
  usleep(500'000);
  ASSERT_TRUE(fs::exists(older));

  // What the holder of the lock does.
  fs::remove(folder_ / "out.json");
  fs::remove_all(folder_ / "out.ctrace");
  ASSERT_TRUE(claim_name(folder_ / "out", "job"));
  fs::copy(fixture("example") / "0.rec", folder_ / "out.ctrace");
  fs::remove(folder_ / "out.ctrace.lock");
  EXPECT_EQ(rank.wait().status, kProgramStatus);
  EXPECT_EQ(files_in(folder_ / "out.ctrace").size(), 2);
  EXPECT_FALSE(fs::exists(folder_ / "out.ctrace.lock"));
}

TEST_F(Launchers, LockOfAKilledRunIsNamed) {
  launch("trace -o out");
  fs::create_directory(folder_ / "out.ctrace.lock");
  fs::last_write_time(folder_ / "out.ctrace.lock", fs::file_time_type::clock::now() - std::chrono::hours(2));
  expect_output("errors: run -f with an old lock", 2, command({"-f", "-o", "out", "true"}));
  EXPECT_EQ(files_in(folder_ / "out.ctrace").size(), 1);
}

TEST_F(Launchers, GraphsOfProcessesThatShareARankCanBeToldApart) {
  launch(R"("$COMMAND" -o out sh -c '$PROGRAM basic; $PROGRAM basic')", {}, {"SLURM_PROCID=3"});
  const Trace trace = load(folder_ / "out");
  ASSERT_EQ(select_graphs(trace, "3:1").size(), 2);
  for (const Process& process : trace.processes) {
    const std::string selector = "3." + std::to_string(process.identity.info.pid) + ":1";
    EXPECT_THAT(select_graphs(trace, selector),
                ElementsAre(testing::Field(&SelectedGraph::process, &process)));
    EXPECT_THAT(command({"report", "out", "--graph=9"}).err, testing::HasSubstr(selector));
  }
}

TEST_F(Launchers, ScriptOfManyProgramsIsExportedOnceMoreAtItsEnd) {
  // The substitution would never end if the waiting process kept the program's streams.
  const Outcome script = launch(
      R"(for i in $(seq 12); do said=$($PROGRAM basic 2>&1); [ -e out.json ] && echo $i; done; echo "$said" | tail -1 >&2)",
      {}, {library_, "CUPTI_TRACE_OUTPUT=out"});
  EXPECT_THAT(lines_of(script.out), ElementsAre("1", "2", "3", "4", "5", "6", "7", "8"));
  expect_text("run: later program of a script", without_measurements(script.err));
  for (const fs::path& file : files_in(folder_ / "out.ctrace"))
    EXPECT_TRUE(Reader(file).header().is_finished());
  for (int attempt = 0; !fs::exists(folder_ / "out.json"); usleep(10'000)) ASSERT_LT(++attempt, 10'000);
  EXPECT_EQ(processes_exported(), 12);
}

TEST_F(Launchers, FinishingProcessGetsNoneOfTheProgramsFiles) {
  fs::create_directories(folder_ / "lib");
  fs::create_directories(folder_ / "bin");
  fs::copy(kLibrary, folder_ / "lib");
  write_file(folder_ / "bin/cupti-trace", "#!/bin/sh\nls -l /proc/$$/fd >files\nkill -KILL $$\n");
  fs::permissions(folder_ / "bin/cupti-trace", fs::perms::owner_all);
  const Outcome outcome =
      launch("CUDA_INJECTION64_PATH=$PWD/lib/libcupti_trace.so $PROGRAM basic 7>programs-own", {},
             {"CUPTI_TRACE_OUTPUT=out"});
  EXPECT_THAT(read_file(folder_ / "files"), testing::AllOf(testing::HasSubstr("/dev/null"),
                                                           testing::Not(testing::HasSubstr("programs-own"))));
  expect_text("run: finishing without the wrapper is killed", without_measurements(outcome.err));
}

}  // namespace
}  // namespace ctrace::test
