// What the commands do to files: nothing of the user's is lost, and nothing is left lying about.
#include <gmock/gmock.h>

#include <csignal>

#include "model/trace.h"
#include "recording/folder.h"
#include "recording/layout.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

class Files : public WithStandin {
 protected:
  // Returns the one file of the unfinished recording "out".
  [[nodiscard]] fs::path record_raw() const {
    EXPECT_EQ(run(injected("basic", {"CUPTI_TRACE_FINISH=off", "CUPTI_TRACE_ORIGINS=none"})).status,
              kProgramStatus);
    return files_in(folder_ / "out.ctrace").at(0);
  }

  [[nodiscard]] std::vector<std::string> names_here() const {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_.path()))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }
};

TEST_F(Files, ForceReplacesAllOfAnOlderRunOrNothing) {
  const fs::path recording = record_raw();
  for (const char* mine : {"out.ctrace/notes.partial", "out.json.gz"}) {
    write_file(folder_ / mine, "mine");
    expect_output(std::string("errors: run -f over the user's ") + mine, 2,
                  command({"-f", "-o", "out", "true"}));
    EXPECT_TRUE(fs::remove(folder_ / mine));
  }
  fs::create_directory(folder_ / "folder");
  write_file(folder_ / "folder/plain", "");
  EXPECT_EQ(command({"-f", "-o", "out", "./folder"}).status, 126);
  EXPECT_EQ(command({"-f", "-o", "out", "plain"}, {"PATH=" + (folder_ / "folder").string()}).status, 126);
  EXPECT_TRUE(fs::exists(recording));

  write_file(recording.string() + ".part12", "");
  EXPECT_EQ(command({"-fo", "out.json.gz", kStandinProgram, "basic"}).status, kProgramStatus);
  EXPECT_TRUE(fs::exists(folder_ / "out.json.gz"));
  EXPECT_EQ(command({"-fd", "1h", "--export=json", "-o", "out.json.gz", kStandinProgram, "basic"}).status,
            kProgramStatus);
  EXPECT_THAT(names_here(), testing::ElementsAre("folder", "out.ctrace", "out.json"));
}

TEST_F(Files, TraceLiesBesideTheFolderAndAvoidsForeignFiles) {
  const fs::path recording = record_raw();
  for (const std::string ending : {"json", "json.gz"}) {
    write_file(folder_ / ("out." + ending), "mine");
    EXPECT_EQ(run_command({"finish", "--export", ending, "."}, folder_ / "out.ctrace").status, 0);
    EXPECT_EQ(read_file(folder_ / ("out." + ending)), "mine");
    EXPECT_EQ(command({"check", "out.ctrace." + ending}).status, 0);
  }
  EXPECT_EQ(command({"finish", "--export=json", recording}).status, 0);
  EXPECT_TRUE(fs::exists(folder_ / ("out-" + recording.stem().string() + ".json")));
  Subprocess server(here({"sh", "-c", R"(exec "$0" open out --port=0 2>&1)", kCommand}));
  EXPECT_NO_THROW(server.await_output("/out.ctrace.json"));
}

TEST_F(Files, TraceThatAvoidsAForeignFileBelongsToItsRunAlone) {
  expect_output("run: program that writes NAME.json itself", kProgramStatus,
                without_measurements(command({"-o", "m", "--origins=none", "sh", "-c",
                                              R"(echo mine >m.json; exec "$0" basic)", kStandinProgram})));
  EXPECT_EQ(resolve_recording(folder_ / "m.ctrace.json"), folder_ / "m.ctrace");
  fs::remove_all(folder_ / "m.ctrace");
  fs::remove(folder_ / "m.json");
  expect_output("errors: check of NAME.ctrace.json alone", 2, command({"check", "m.ctrace.json"}));
  expect_output("errors: run with a name that NAME.ctrace.json takes", 2,
                command({"-o", "m", kStandinProgram, "basic"}));
  EXPECT_EQ(command({"-fo", "m.ctrace.json", "--origins=none", kStandinProgram, "basic"}).status,
            kProgramStatus);
  EXPECT_THAT(names_here(), testing::ElementsAre("m.ctrace", "m.json"));

  for (const char* name : {"m.json", "m.ctrace.json"}) write_file(folder_ / name, "mine");
  expect_output("errors: finish where both names are the user's", 2,
                without_measurements(command({"finish", "--export=json", "m"})));
  EXPECT_EQ(read_file(folder_ / "m.ctrace.json"), "mine");
}

TEST_F(Files, FileWithoutAHeaderDoesNotSpoilAFolderUnderAnotherName) {
  write_file(record_raw().replace_filename("1.rec"), std::string(100, '\0'));
  fs::create_directory_symlink("out.ctrace", folder_ / "latest");
  EXPECT_EQ(command({"report", "latest"}).status, 0);
  fs::rename(folder_ / "out.ctrace", folder_ / "renamed");
  EXPECT_EQ(command({"report", "renamed"}).status, 0);
}

TEST_F(Files, AnotherProgramsRecFileIsLeftAlone) {
  write_file(folder_ / "train.rec", std::string(100, 'x'));
  write_file(folder_ / "run", "#!/bin/sh\n");
  expect_output("errors: finish of another program's .rec file", 2, command({"finish", "."}));
  EXPECT_EQ(read_file(folder_ / "train.rec"), std::string(100, 'x'));
}

TEST_F(Files, FinishKeepsPermissions) {
  const fs::path recording = record_raw();
  fs::permissions(recording, fs::perms::owner_read | fs::perms::owner_write);
  ASSERT_EQ(command({"finish", "out"}).status, 0);
  EXPECT_EQ(fs::status(recording).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Files, FinishSavesWhatFollowsADamagedHeaderAndKeepsTheOriginal) {
  const fs::path recording = record_raw();
  const std::string whole = read_file(recording);
  for (const auto& [part, at] : {std::pair("magic number", offsetof(FileHeader, magic)),
                                 std::pair("header", offsetof(FileHeader, first_chunk) + 3)}) {
    std::string damaged = whole;
    damaged[at] = 1;
    write_file(recording, damaged);
    expect_output(std::string("run: finish with a damaged ") + part, 0,
                  without_measurements(command({"finish", "out"})));
    EXPECT_TRUE(read_file(recording.string() + ".damaged") == damaged);
    EXPECT_EQ(load_one(recording).device.launches.size(), 50);
  }
}

TEST_F(Files, InterruptedExportLeavesNothing) {
  Synthetic program(folder_ / "long.ctrace");
  for (int i = 0; i < 200'000; ++i) program.run_eagerly("kernel", 1000);
  program.finish();
  Subprocess exporter(here({kCommand, "export", "long", "-o", "long.json.gz"}));
  while (names_here().size() == 1) usleep(200);
  kill(exporter.pid(), SIGTERM);
  const Outcome outcome = exporter.wait();
  if (outcome.status == 0) GTEST_SKIP() << "the export ended first";
  EXPECT_EQ(outcome.signal, SIGTERM);
  EXPECT_THAT(names_here(), testing::Each(testing::AnyOf("long.ctrace", "long.json.gz")));
}

}  // namespace
}  // namespace ctrace::test
