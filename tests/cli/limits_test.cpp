// The commands when memory or the limit on a file's size runs out, or finishing is killed.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <csignal>
#include <regex>

#include "options/process_tree.h"
#include "recording/file.h"
#include "recording/folder.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

class Limits : public WithStandin {
 protected:
  // The streams are pipes, which the limit on files does not touch.
  [[nodiscard]] Outcome under(const std::string& limit, const std::vector<std::string>& words,
                              std::vector<std::string> variables = {}) const {
    std::vector<std::string> shell = {
        "bash", "-o", "pipefail", "-c", "(ulimit " + limit + R"(; exec "$@") 2>&1 | cat)", "bash"};
    shell.insert(shell.end(), words.begin(), words.end());
    Outcome outcome = without_measurements(run(here(shell, std::move(variables))));
    outcome.out = std::regex_replace(outcome.out, std::regex(R"(\.part\d+)"), ".part<pid>");
    return outcome;
  }

  [[nodiscard]] bool has_part_file() const {
    return std::ranges::any_of(fs::recursive_directory_iterator(folder_.path()),
                               [](const fs::directory_entry& entry) {
                                 return entry.path().extension().string().starts_with(".part");
                               });
  }
};

// Of the wrapper's children, only that one has the wrapper's command line.
pid_t finishing_process_of(pid_t wrapper) {
  for (int attempt = 0; attempt < 1000; ++attempt, usleep(10'000)) {
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
      const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
      if (status_of(pid).parent == wrapper && command_line_of(pid) == command_line_of(wrapper)) return pid;
    }
  }
  throw std::runtime_error("no process finishes the recording");
}

TEST_F(Limits, FileSizeLimitIsAnErrorAndLeavesNoPart) {
  for (const std::string ending : {"json", "json.gz", "pftrace", "html", "dot"}) {
    const Outcome outcome = under("-f 1", {kCommand, "export", fixture("decode"), "-o", "a." + ending});
    EXPECT_EQ(outcome.status, 2) << ending;
    EXPECT_TRUE(fs::is_empty(folder_.path())) << ending;
    if (ending == "json") expect_output("errors: export over the file size limit", 2, outcome);
  }
  expect_output("errors: run where no file may be written", 2,
                under("-f 0", {kCommand, "-o", "out", "true"}));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Limits, ProgramThatMayWriteNoFileRunsUntraced) {
  const Invocation program = injected("basic");
  expect_output("run: library where no file may be written", kProgramStatus,
                under("-f 0", program.words, program.variables));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Limits, ProgramKeepsItsOwnWayWithTheFileSizeSignal) {
  const auto ending = [&](const char* disposition) {
    return run(here({"env", disposition, kCommand, "sh", "-c", "kill -XFSZ $$; exit 3"}));
  };
  EXPECT_EQ(ending("--default-signal=XFSZ").signal, SIGXFSZ);
  EXPECT_EQ(ending("--ignore-signal=XFSZ").status, 3);
}

TEST_F(Limits, LackOfMemoryIsNamedAndKeepsTheProgramsStatus) {
  Synthetic program(folder_ / "long.ctrace");
  for (int i = 0; i < 200'000; ++i) program.run_eagerly("kernel", 1000);
  program.finish();
  expect_output("errors: report without memory", 2, under("-d 16000", {kCommand, "report", "long"}));
  expect_output(
      "run: finishing without memory", 5,
      under("-d 16000", {kCommand, "-o", "out", "sh", "-c", "cp long.ctrace/0.rec out.ctrace; exit 5"}));
  EXPECT_FALSE(has_part_file());
}

TEST_F(Limits, FinishingThatIsKilledOrInterruptedKeepsTheProgramsStatus) {
  for (const std::string fate : {"killed", "interrupted"}) {
    const fs::path recording = folder_ / (fate + ".ctrace");
    Subprocess wrapper(here({kCommand, "-o", fate, "sh", "-c",
                             R"("$0" basic; echo over; until [ -e "$1" ]; do sleep 0.01; done; exit 5)",
                             kStandinProgram, fate}));
    wrapper.await_output("over");
    const File lock(recording / kRunFile, O_RDWR);  // finishing waits for it
    ASSERT_EQ(flock(lock.descriptor(), LOCK_EX), 0);
    write_file(folder_ / fate, "");
    const pid_t finishing = finishing_process_of(wrapper.pid());
    write_file(files_in(recording).at(0).string() + ".part" + std::to_string(finishing), "half");
    write_file(folder_ / (fate + ".json.part" + std::to_string(finishing)), "half");
    ASSERT_EQ(fate == "killed" ? kill(finishing, SIGKILL) : kill(wrapper.pid(), SIGTERM), 0);
    expect_output("run: finishing that is " + fate, 5, wrapper.wait());
    EXPECT_FALSE(has_part_file());
  }
}

}  // namespace
}  // namespace ctrace::test
