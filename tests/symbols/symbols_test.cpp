// Symbols of a program that is traced against the stand-in, and then stripped, split or rebuilt.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/expected.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Symbols : public WithStandin {
 protected:
  void SetUp() override { fs::copy_file(kStandinProgram, folder_ / "program"); }

  void shell(const std::string& script) const { ASSERT_EQ(run(here({"sh", "-ec", script})).status, 0); }
  void record() const {
    ASSERT_EQ(command({"-o", "out", "./program", "basic"}, {"CUPTI_TRACE_FINISH=off"}).status,
              kProgramStatus);
  }

  [[nodiscard]] std::string exported(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"export", "out", "-o", "out.json"});
    EXPECT_EQ(command(options).status, 0);
    return read_file(folder_ / "out.json");
  }
};

const std::string kWithLine = R"re("origin":"program.h:[0-9]+ in [a-z:]*succeed")re";

TEST_F(Symbols, UnfinishedRecordingIsResolvedWhenItIsRead) {
  record();
  EXPECT_THAT(exported({"--user-code", "standin/prog*.h"}), ContainsRegex(kWithLine));
}

TEST_F(Symbols, FinishedRecordingNeedsTheProgramNoMore) {
  record();
  ASSERT_EQ(command({"finish", "out"}).status, 0);
  fs::remove(folder_ / "program");
  EXPECT_THAT(exported(), ContainsRegex(kWithLine));
  EXPECT_THAT(exported(), HasSubstr(R"("source":"standin::call(name, &params)"));
}

TEST_F(Symbols, SeparateDebugFileIsFound) {
  shell(
      "objcopy --only-keep-debug program program.debug; strip program; objcopy "
      "--add-gnu-debuglink=program.debug program");
  record();
  EXPECT_THAT(exported(), ContainsRegex(kWithLine));
}

TEST_F(Symbols, WithoutDebugInformationNamesStandInForLines) {
  shell("strip --strip-debug program");
  record();
  EXPECT_THAT(exported(), HasSubstr("two_kernels (program)"));
}

TEST_F(Symbols, ProgramThatChangedSinceTheRunIsNotUsed) {
  record();
  fs::copy_file(kCommand, folder_ / "program", fs::copy_options::overwrite_existing);
  const std::string trace = exported();
  expect_text(
      "run: program that changed since the run",
      text_of_lines(nlohmann::json::parse(trace).at("cuptiTrace").at("processes").at(0).at("notices")));
  EXPECT_THAT(trace, HasSubstr("\"program+0x"));
  EXPECT_THAT(trace, testing::Not(HasSubstr("(program)")));
}

}  // namespace
}  // namespace ctrace::test
