// Input as people really give it, and `open`.
#include <gmock/gmock.h>

#include "loading/recordings.h"
#include "options/output_name.h"
#include "recording/folder.h"
#include "recording/reader.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Input = WithStandin;

TEST_F(Input, RecordingIsFoundHoweverItIsNamedInAnyFolderAndLocale) {
  const std::string name = "50% größer/my run";
  for (const std::string locale : {"C", "tr_TR.UTF-8", "de_DE.ISO-8859-1", "no such locale"}) {
    ASSERT_EQ(command({"-f", "-o", "50%% größer/my run", "-d", "1.5H", kStandinProgram, "changes-folder"},
                      {"LC_ALL=" + locale})
                  .status,
              kProgramStatus);
    const std::string plain = command({"report", name, "--report=origins", "--format=csv"}).out;
    ASSERT_THAT(plain, HasSubstr("1.0")) << "the one origin's share, with a point";
    for (const char* ending : {"", "/", ".ctrace", ".ctrace/", ".json", ".JSON", ".pftrace"})
      EXPECT_EQ(
          command({"report", name + ending, "--report", "ORIGINS", "--format=Csv"}, {"LC_ALL=" + locale}).out,
          plain)
          << locale << ending;
  }
  EXPECT_EQ(command({"export", name, "-o", "A.JSON.GZ"}).status, 0);
  EXPECT_THAT(read_file(folder_ / "A.JSON.GZ"), testing::StartsWith("\x1f\x8b"));
}

TEST_F(Input, MistakesAreNamed) {
  expect_output("errors: run with a bare percent sign", 2, command({"-o", "50% done", "true"}));
  expect_output("errors: run with a bad size", 2, command({"--max-size=2 gigs", "true"}));
  expect_output("errors: misspelt variable", 0, command({"true"}, {"CUPTI_TRACE_DURATON=1s"}));
  expect_output("errors: variable named like its flag", 0, command({"true"}, {"CUPTI_TRACE_NO_ARGUMENTS=1"}));
  expect_output("errors: misspelt subcommand", 127, command({"reprot", "a"}));
  expect_output("errors: run of a missing program", 127, command({"no-such-program"}));
  expect_output("errors: ctl nodes without a time", 2, command({"ctl", "a", "nodes"}));
  write_file(folder_ / "alone.json", "{}");
  expect_output("errors: check of an export alone", 2, command({"check", "alone.json"}));
  // CLI11 words this one, differently in each version.
  const Outcome misspelt = command({"--grpah-trace=node", "echo", "started"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_EQ(misspelt.out, "");
  EXPECT_THAT(misspelt.err, HasSubstr("--grpah-trace=node"));
}

TEST_F(Input, ArchiveIsToBeUnpacked) {
  for (const std::string name : {"run.tar.gz", "run.ctrace.TGZ", "run.zip", "0.rec.gz", "trace.json.gz"}) {
    write_file(folder_ / name, "packed");
    expect_output("errors: check of " + name, 2, command({"check", name}));
  }
}

TEST_F(Input, CopiesOfARecordingCountOnce) {
  fs::copy(fixture("example"), folder_ / "a.ctrace");
  fs::copy(fixture("example"), folder_ / "b.ctrace");
  const std::string once = command({"report", "a", "--format=csv"}).out;
  ASSERT_GT(lines_of(once).size(), 1);
  EXPECT_EQ(command({"report", "a", "b", "--format=csv"}).out, once);
  fs::copy(folder_ / "a.ctrace/0.rec", folder_ / "a.ctrace/0 (1).rec");
  const Outcome doubled = command({"report", "a", "--format=csv"});
  EXPECT_EQ(doubled.out, once);
  expect_text("reports: a file beside its copy", doubled.err);
}

TEST_F(Input, MostCompleteCopyOfAProcessIsRead) {
  Subprocess server(injected("serves", {"CUPTI_TRACE_FINISH=off", "CUPTI_TRACE_ORIGINS=none"}));
  write_file(folder_ / "1", "");
  server.await_output("awaiting 2");
  fs::copy(folder_ / "out.ctrace", folder_ / "early.ctrace");
  for (const char* request : {"2", "3"}) write_file(folder_ / request, "");
  ASSERT_EQ(server.wait().status, kProgramStatus);
  fs::copy(folder_ / "out.ctrace", folder_ / "raw.ctrace");
  for (const char* name : {"early", "out"}) ASSERT_EQ(command({"finish", name}).status, 0);

  for (const auto& [worse, better] :
       {std::pair("early.ctrace", "raw.ctrace"), std::pair("raw.ctrace", "out.ctrace")}) {
    for (const auto& given :
         {std::vector{folder_ / worse, folder_ / better}, std::vector{folder_ / better, folder_ / worse}}) {
      const Trace trace = load_trace(given);
      ASSERT_EQ(trace.processes.size(), 1);
      EXPECT_EQ(trace.processes[0].identity.file.parent_path(), folder_ / better);
      EXPECT_EQ(trace.processes[0].device.launches.size(), 30);
    }
  }
}

TEST_F(Input, UserCodeThatMatchesNothingIsNamed) {
  const std::string said =
      command({"--user-code=/standin/program.cpp", "--user-code=porgram.cpp", kStandinProgram, "basic"}).err;
  EXPECT_THAT(said, testing::AllOf(HasSubstr("porgram.cpp"), Not(HasSubstr("/standin/program.cpp"))));
  expect_text("errors: --user-code that matches neither recording",
              command({"diff", "standin_program-1", fixture("example"), "--user-code=program.cpp",
                       "--user-code=branches.cu", "--user-code=neither"})
                  .err);
}

TEST_F(Input, ExportOfOneProcessLeadsBackToItsFile) {
  ASSERT_EQ(command({"-o", "my-job", "--export=none", kStandinProgram, "basic"}).status, kProgramStatus);
  const fs::path file = files_in(folder_ / "my-job.ctrace").at(0);
  ASSERT_EQ(command({"finish", "--export=json", file}).status, 0);
  const fs::path trace = folder_ / ("my-job-" + file.stem().string() + ".json");
  ASSERT_TRUE(fs::exists(trace));
  EXPECT_EQ(resolve_recording(trace), file);
}

TEST_F(Input, NoArgumentsKeepsThemOutOfTheRecording) {
  ASSERT_EQ(command({"-o", "with", kStandinProgram, "basic"}).status, kProgramStatus);
  ASSERT_EQ(command({"-o", "without", "--no-arguments", kStandinProgram, "basic"}).status, kProgramStatus);
  for (const char* secret : {"0x0000000000007000", "\"basic\""}) {
    EXPECT_THAT(command({"dump", "with"}).out, HasSubstr(secret));
    EXPECT_THAT(command({"dump", "without"}).out, Not(HasSubstr(secret)));
  }
  EXPECT_EQ(load_one(folder_ / "without").device.launches.size(), 50);
}

TEST_F(Input, RecordingCutAtAnyByteGivesWhatItCanAndSaysSo) {
  ASSERT_EQ(command({"-o", "out", "--origins=none", kStandinProgram, "basic"}).status, kProgramStatus);
  const fs::path file = files_in(folder_ / "out.ctrace").at(0);
  const size_t whole = fs::file_size(file);
  fs::resize_file(file, whole - 1);
  EXPECT_EQ(load_one(file).built.executables.size(), 1);
  // Shortened in place, since a file system may sync each file that is written anew.
  for (size_t size = whole; size-- > 0;) {
    fs::resize_file(file, size);
    ASSERT_TRUE(load_one(file).status.counters.contains(Counter::kDamagedChunks)) << size << " of " << whole;
  }
}

TEST_F(Input, OpenServesTheTraceOnceAndNothingElse) {
  ASSERT_EQ(command({"-o", "my run", kStandinProgram, "basic"}).status, kProgramStatus);
  write_file(folder_ / "address", "");
  Subprocess server(here({"sh", "-c", R"(exec "$0" open "my run.ctrace" --port=0 >address 2>said)", kCommand},
                         {"SSH_CONNECTION=1"}));
  // The address is the one line of standard output, and comes after the tunnel's port.
  std::string address;
  for (int attempt = 0; !(address = read_file(folder_ / "address")).ends_with('\n'); usleep(2000))
    ASSERT_LT(++attempt, 60'000) << read_file(folder_ / "said");
  const auto part_of = [](const std::string& text, const std::string& start, char end) {
    const size_t at = text.find(start) + start.size();
    return text.substr(at, text.find(end, at) - at);
  };
  const std::string port = part_of(read_file(folder_ / "said"), "9001:127.0.0.1:", ' ');
  const auto fetch = [&](const std::string& path) {
    return run({.words = {"curl", "--silent", "--include", "--noproxy", "*",
                          "http://127.0.0.1:" + port + path}})
        .out;
  };
  EXPECT_THAT(fetch("/my_run.json"), testing::StartsWith("HTTP/1.1 404"));
  ASSERT_THAT(fetch(part_of(address, "url=http://127.0.0.1:9001", '\n')),
              testing::AllOf(HasSubstr("Access-Control-Allow-Origin: https://ui.perfetto.dev"),
                             testing::EndsWith(read_file(folder_ / "my run.json"))));
  EXPECT_EQ(server.wait().status, 0);
  std::string said = read_file(folder_ / "said");
  const std::string tunnel = port + " " + host_name();
  expect_text("run: open over SSH", said.replace(said.find(tunnel), tunnel.size(), "<port> <host>"));
  fs::remove(folder_ / "my run.json");
  expect_output("errors: open without a timeline", 2, command({"open", "my run"}));
}

}  // namespace
}  // namespace ctrace::test
