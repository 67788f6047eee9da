#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/findings/diagnosis.h"
#include "recording/folder.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class Check : public WithStandin {
 protected:
  [[nodiscard]] json diagnosis(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"check", "--format=json"});
    return json::parse(command(arguments).out);
  }
};

fs::path mistake(const std::string& name) { return fixture("mistakes/" + name); }

void free_what_a_graph_uses(Synthetic& program, const std::string& file, uint32_t line) {
  std::vector<Synthetic::Kernel> kernels = chain_of(2, 2);
  kernels[0].pointer = program.allocate(64);
  const ExecutableId executable = program.build(kernels);
  program.set_origin(file, line);
  program.free(kernels[0].pointer);
  program.launch(executable, 1000);
}

TEST_F(Check, ExitStatusFollowsTheLevelAskedFor) {
  const auto status = [&](const std::string& name, const std::string& level) {
    return command({"check", mistake(name), "--fail-on", level}).status;
  };
  EXPECT_EQ(command({"check", mistake("watchdog")}).status, 1);
  EXPECT_EQ(status("watchdog", "never"), 0);
  EXPECT_EQ(status("wrong_stream", "error"), 0);
  EXPECT_EQ(status("wrong_stream", "WARNING"), 1);
  EXPECT_EQ(status("wrong_stream_fixed", "warning"), 0);
  EXPECT_EQ(status("watchdog", "sometimes"), 2);
}

TEST_F(Check, TextQuotesTheLineAndIsColouredOnlyOnATerminal) {
  const Outcome piped = command({"check", mistake("torch_item")});
  expect_output("check: not on a terminal", 1, piped);
  EXPECT_THAT(piped.out, Not(HasSubstr("\033")));
  const auto on_terminal = [&](const std::string& variable) {
    std::string text = run(here({"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", kCommand,
                                 "check", mistake("torch_item")},
                                {"TERM=xterm", variable}))
                           .out;
    std::erase(text, '\r');
    return text;
  };
  const std::string coloured = on_terminal("NO_COLOR=");
  expect_text("check: on a terminal", coloured);
  EXPECT_NE(coloured, piped.out);
  EXPECT_EQ(on_terminal("NO_COLOR=1"), piped.out);
}

TEST_F(Check, JsonNamesTheCulprit) {
  const json finding = diagnosis({mistake("watchdog")}).at("findings").at(0);
  EXPECT_EQ(finding.at("id"), "capture-broken");
  EXPECT_EQ(finding.at("severity"), "error");
  EXPECT_EQ(finding.at("count"), 1);
  const auto& culprit = finding.at("culprit");
  EXPECT_EQ(culprit.at("call"), "cudaEventQuery");
  EXPECT_EQ(culprit.at("thread"), "watchdog");
  EXPECT_THAT(culprit.at("stack").dump(),
              HasSubstr(culprit.at("file").get<std::string>() + ":" + culprit.at("line").dump()));
}

TEST_F(Check, OneCauseIsOneFindingAcrossRanksAndCanBeIgnoredAtOnePlace) {
  for (uint32_t rank = 0; rank < 3; ++rank) {
    Synthetic program(folder_ / "job.ctrace", rank);
    for (const uint32_t line : {41, 41, 410}) free_what_a_graph_uses(program, "model.py", line);
    program.finish();
  }
  const auto places = [](const json& found) {
    json all = json::array();
    for (const json& finding : found.at("findings"))
      all.push_back({finding.at("culprit").at("line"), finding.at("count"), finding.at("processes").size()});
    return all;
  };
  EXPECT_EQ(places(diagnosis({"job"})), json({{41, 6, 3}, {410, 3, 3}}));
  expect_output("check: two causes in three ranks", 0, command({"check", "job"}));
  const json rest = diagnosis({"job", "--ignore", "stale-pointer@model.py:41"});
  EXPECT_EQ(places(rest), json::array({{410, 3, 3}}));
  EXPECT_EQ(rest.at("ignored"), 1);
  expect_output("check: two causes in three ranks, one ignored", 0,
                command({"check", "job", "--ignore", "stale-pointer@model.py:41"}));
  EXPECT_EQ(command({"check", "--ignore", "stale-pointer", "job", "--fail-on=warning"}).status, 0);
  expect_output("errors: check --ignore with an unknown id", 2, command({"check", "job", "--ignore=stale"}));
}

TEST_F(Check, FinishEndsWithTheFirstFindingsAndCountsTheRest) {
  Synthetic program(folder_ / "many.ctrace");
  for (uint32_t line = 1; line <= 7; ++line) free_what_a_graph_uses(program, "\033[2J.py", line);
  program.finish();
  const Outcome finished = command({"finish", "many"});
  expect_output("check: finish with seven findings", 0, finished);
  EXPECT_THAT(finished.err, Not(HasSubstr("\033")));
}

TEST_F(Check, ReplayThatContradictsAnUpdateIsFound) {
  Synthetic program(folder_ / "a.ctrace");
  const ExecutableId executable = program.build(chain_of(1, 1));
  program.write(record::NodeParamsSet{.stamp = program.call("cudaGraphExecKernelNodeSetParams"),
                                      .executable = executable,
                                      .node = NodeId{uint64_t{1} << 32U},
                                      .params = share(KernelNode{.grid = {8, 1, 1}})});
  program.launch_by_node(executable, {{{.start = 0, .duration = 1000}}});
  program.finish();
  EXPECT_EQ(diagnosis({"a"}).at("findings").at(0).at("id"), "update-ignored");
  expect_output("check: replay that contradicts an update", 1, command({"check", "a"}));
}

TEST_F(Check, CleanResultSaysWhatWasNotChecked) {
  const json clean = diagnosis({fixture("decode")});
  EXPECT_EQ(clean.at("findings"), json::array());
  EXPECT_NE(clean.at("not checked"), json::array());
  expect_output("check: no findings", 0, command({"check", fixture("decode")}));
}

TEST_F(Check, RecordingThatCannotSupportAVerdictExitsTwo) {
  const auto verdict = [&](const std::string& script, const std::string& variable) {
    fs::remove_all(folder_ / "out.ctrace");
    EXPECT_EQ(run(injected(script, {variable, "CUPTI_TRACE_EXPORT=none"})).status, kProgramStatus);
    return command({"check", "out", "--fail-on=never"});
  };
  expect_output("check: another tool had CUPTI", 2, verdict("basic", "STANDIN_TAKEN=1"));
  EXPECT_EQ(verdict("outgrows-file-size-limit", "A=1").status, 2);
  EXPECT_THAT(diagnosis({"out"}).at("incomplete").dump(), HasSubstr("recording-stopped"));
  EXPECT_EQ(verdict("basic", "A=1").status, 0);
  const fs::path file = files_in(folder_ / "out.ctrace").at(0);
  for (const size_t size : {fs::file_size(file) - 20, read_file(file).rfind("CHNK")}) {
    fs::resize_file(file, size);
    EXPECT_EQ(command({"check", "out", "--fail-on=never"}).status, 2);
  }
}

TEST_F(Check, HungProcessIsDiagnosedWhileItRuns) {
  Subprocess hung(injected("hangs", {"CUPTI_TRACE_ORIGINS=none"}));
  hung.await_output("waiting");
  json findings;
  for (int attempt = 0; attempt < 300 && findings.empty(); ++attempt, usleep(100'000))
    findings = diagnosis({"out"}).at("findings");
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].at("id"), "unfinished-call");
  EXPECT_EQ(findings[0].at("culprit").at("call"), "cuStreamSynchronize");
  EXPECT_EQ(findings[0]["culprit"].at("thread id"), hung.pid());
  expect_output("check: process that hangs", 0, without_measurements(command({"check", "out"})));
}

TEST_F(Check, MemoryNodeRaceIsJudgedByWhatRunsAndBlamesEachExecutable) {
  constexpr Address kMemory{0xa00000000};
  Synthetic program(folder_ / "a.ctrace");
  for (const uint32_t graph : {10, 20, 30}) {
    const NodeId allocation{uint64_t{graph} << 32U};
    const NodeId memset{number(allocation) + 1};
    const ExecutableId executable{graph + 1};
    program.write(record::GraphCreated{.stamp = program.call("cudaGraphCreate"), .graph = GraphId{graph}});
    program.write(record::NodeAdded{.stamp = program.call("cudaGraphAddNode"),
                                    .node = allocation,
                                    .params = share(AllocationNode{.address = kMemory, .bytes = 64})});
    program.write(record::NodeAdded{.stamp = program.call("cudaGraphAddNode"),
                                    .node = memset,
                                    .params = share(MemsetNode{.destination = kMemory})});
    program.write(record::Instantiated{
        .stamp = program.call("cudaGraphInstantiate"), .graph = GraphId{graph}, .executable = executable});
    if (graph == 10)
      program.write(record::NodeEnabled{
          .stamp = program.call("cudaGraphNodeSetEnabled"), .executable = executable, .node = memset});
  }
  program.finish();
  const Trace trace = load(folder_ / "a");
  const std::vector<Finding> findings = diagnose(trace).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].id, "memory-node-race");
  EXPECT_THAT(findings[0].executables, testing::ElementsAre(ExecutableId{21}, ExecutableId{31}));
}

TEST(Manual, DescribesEveryFindingWithAnExampleOfIt) {
  std::string heading;
  std::vector<std::string> shown;
  for (const std::string& line : lines_of(read_file(kSourceFolder / "docs/findings.md"))) {
    if (line.starts_with("## ")) heading = line.substr(3);
    if (!line.starts_with("$ cupti-trace check ")) continue;
    const fs::path recording = kSourceFolder / line.substr(line.rfind(' ') + 1);
    const Trace trace = load(recording);
    EXPECT_EQ(diagnose(trace).findings.at(0).id, heading);
    shown.push_back(heading);
  }
  EXPECT_THAT(shown, testing::UnorderedElementsAreArray(finding_ids()));
}

}  // namespace
}  // namespace ctrace::test
