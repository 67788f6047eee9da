// Input as people really give it, and `open`.
#include <gmock/gmock.h>

#include "recording/folder.h"
#include "recording/reader.h"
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
    for (const char* ending : {"", "/", ".ctrace", ".ctrace/", ".json", ".JSON", ".pftrace"})
      EXPECT_THAT(
          command({"report", name + ending, "--report", "ORIGINS", "--format=Csv"}, {"LC_ALL=" + locale}).out,
          HasSubstr("1.0"))
          << locale << ending;
  }
  EXPECT_EQ(command({"export", name, "-o", "A.JSON.GZ"}).status, 0);
  EXPECT_THAT(read_file(folder_ / "A.JSON.GZ"), testing::StartsWith("\x1f\x8b"));
}

TEST_F(Input, MistakesAreNamed) {
  EXPECT_THAT(command({"-o", "50% done", "true"}).err, HasSubstr("write %% for a percent sign"));
  EXPECT_THAT(command({"--grpah-trace=node", "true"}).err, HasSubstr("--grpah-trace"));
  EXPECT_THAT(command({"--max-size=2 gigs", "true"}).err, HasSubstr("expected a size"));
  EXPECT_THAT(
      command({"true"}, {"CUPTI_TRACE_DURATON=1s"}).err,
      HasSubstr("CUPTI_TRACE_DURATON is not an option, and is ignored; did you mean CUPTI_TRACE_DURATION?"));
  EXPECT_THAT(command({"true"}, {"CUPTI_TRACE_NO_ARGUMENTS=1"}).err,
              HasSubstr("did you mean CUPTI_TRACE_ARGUMENTS?"));
  EXPECT_THAT(command({"reprot", "a"}).err, HasSubstr("did you mean `cupti-trace report`?"));
  EXPECT_THAT(command({"no-such-program"}).err, Not(HasSubstr("did you mean")));
  EXPECT_THAT(command({"ctl", "a", "nodes"}).err, HasSubstr("nodes needs a time"));
  write_file(folder_ / "alone.json", "{}");
  EXPECT_THAT(command({"check", "alone.json"}).err, HasSubstr("is an export, with no recording"));
}

TEST_F(Input, UserCodeThatMatchesNothingIsNamed) {
  const std::string said =
      command({"--user-code=program.cpp", "--user-code=porgram.cpp", kStandinProgram, "basic"}).err;
  EXPECT_THAT(said, HasSubstr("--user-code porgram.cpp matches no path"));
  EXPECT_THAT(said, Not(HasSubstr("--user-code program.cpp")));

  const std::string of_both =
      command({"diff", "standin_program-1", fixture("example"), "--user-code=program.cpp",
               "--user-code=branches.cu", "--user-code=neither"})
          .err;
  EXPECT_THAT(lines_of(of_both), testing::Contains(HasSubstr("matches no path")).Times(1));
  EXPECT_THAT(of_both, HasSubstr("--user-code neither matches no path"));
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
  EXPECT_EQ(load_one(folder_ / "without").launches.size(), 50);
}

TEST_F(Input, RecordingCutAtAnyByteGivesWhatItCanAndSaysSo) {
  ASSERT_EQ(command({"-o", "out", "--origins=none", kStandinProgram, "basic"}).status, kProgramStatus);
  const std::string whole = read_file(files_in(folder_ / "out.ctrace").at(0));
  fs::create_directory(folder_ / "cut.ctrace");
  for (size_t size = 0; size < whole.size(); ++size) {
    write_file(folder_ / "cut.ctrace/0.rec", whole.substr(0, size));
    const Process process = load_one(folder_ / "cut.ctrace/0.rec");
    ASSERT_TRUE(process.counters.contains(Counter::kDamagedChunks)) << size << " of " << whole.size();
  }
  EXPECT_EQ(load_one(folder_ / "cut.ctrace/0.rec").executables.size(), 1);
}

TEST_F(Input, OpenServesTheTraceOnceAndNothingElse) {
  ASSERT_EQ(command({"-o", "my run", kStandinProgram, "basic"}).status, kProgramStatus);
  Subprocess server(here({"sh", "-c", R"(exec "$0" open "my run.ctrace" --port=0 2>&1 | tee said)", kCommand},
                         {"SSH_CONNECTION=1"}));
  server.await_output("waiting until");
  std::string said;
  while ((said = read_file(folder_ / "said")).find("waiting until") == std::string::npos) usleep(1000);
  const auto after = [&](const std::string& start, char end) {
    const size_t at = said.find(start) + start.size();
    return said.substr(at, said.find(end, at) - at);
  };
  const std::string address = "http://127.0.0.1:" + after("ssh -N -L 9001:127.0.0.1:", ' ');
  const auto fetch = [&](const std::string& path) {
    return run({.words = {"curl", "--silent", "--include", "--noproxy", "*", address + path}}).out;
  };
  EXPECT_THAT(fetch("/my_run.json"), HasSubstr("404"));
  EXPECT_THAT(fetch(after("url=http://127.0.0.1:9001", '\n')),
              testing::AllOf(HasSubstr("Access-Control-Allow-Origin: https://ui.perfetto.dev"),
                             testing::EndsWith(read_file(folder_ / "my run.json"))));
  EXPECT_EQ(server.wait().status, 0);
  fs::remove(folder_ / "my run.json");
  EXPECT_THAT(command({"open", "my run"}).err, HasSubstr("make one with"));
}

}  // namespace
}  // namespace ctrace::test
