// Whatever befalls the program or us, its output and status are what they are untraced.
#include <gmock/gmock.h>

#include <csignal>

#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;

const char* const kUntraced = "a notice in the recording";

struct Hardship {
  const char* name;
  const char* scene;
  const char* cause =
      nullptr;  // of there being no whole recording: the system's error, a counter or kUntraced
  std::vector<std::string> variables{};
  int signal = 0;  // sent to the whole group, as a terminal does
};

class HostSafety : public OnGpu, public testing::WithParamInterface<Hardship> {
 protected:
  static Outcome play(const TemporaryFolder& folder, std::vector<std::string> wrapper,
                      std::vector<std::string> variables) {
    const Hardship& hardship = GetParam();
    const std::string name = hardship.name;
    Invocation invocation{.words = scene(hardship.scene, std::move(wrapper)),
                          .folder = folder.path(),
                          .variables = std::move(variables)};
    invocation.variables.insert(invocation.variables.end(), hardship.variables.begin(),
                                hardship.variables.end());
    if (name.starts_with("Subscriber"))
      invocation.variables.push_back(
          "OTHER_CUPTI=" + trace_now({kExample}).process.identity.cuda.value_or(record::Cuda{}).cupti_path);
    if (name == "FileSizeLimit")
      invocation.words.insert(invocation.words.begin(), {"prlimit", "--fsize=200000"});
    if (name == "FullDisk") invocation.words = with_small_disk(invocation.words);
    Subprocess program(invocation);
    if (hardship.signal != 0) {
      program.await_output("ready");
      kill(-program.pid(), hardship.signal);
    }
    return program.wait();
  }
};

TEST_P(HostSafety, LeavesOutputAndStatusAloneAndARecordingOrTheReason) {
  const std::string output = GetParam().name == std::string("FullDisk") ? "disk/out" : "out";
  if (output != "out" && !can_mount_small_disk()) GTEST_SKIP() << "needs user namespaces";
  // Untraced, the driver crashes in about one of ten exits with threads in mid-launch.
  Outcome untraced = play(TemporaryFolder(), {}, {});
  for (int again = 0; again < 5 && untraced.signal == SIGSEGV; ++again)
    untraced = play(TemporaryFolder(), {}, {});
  ASSERT_THAT(untraced.out, HasSubstr("count "));
  for (const bool wrapped : {true, false}) {
    const TemporaryFolder folder;
    const Outcome traced =
        wrapped ? play(folder, {kCommand, "-o", output}, {})
                : play(folder, {},
                       {"CUDA_INJECTION64_PATH=" + kLibrary.string(), "CUPTI_TRACE_OUTPUT=" + output});
    SCOPED_TRACE(traced.err);
    EXPECT_EQ(traced.out, untraced.out);
    EXPECT_EQ(std::pair(traced.status, traced.signal), std::pair(untraced.status, untraced.signal));
    if (GetParam().cause == kUntraced) {
      const Process process = load_one(folder / "out");
      EXPECT_FALSE(process.was_traced());
      EXPECT_THAT(traced.err, HasSubstr(process.status.notices.at(0)));
    } else if (GetParam().cause != nullptr) {
      EXPECT_THAT(traced.err, HasSubstr(GetParam().cause));
    } else {
      EXPECT_GE(load_one(folder / "out").device.launches.size(), 100);
    }
  }
}

TEST_F(OnGpu, ThreadsThatExitAfterAFaultKeepTheStatusAndTheRecording) {
  for (const char* engine : {"--engine=cupti", "--engine=light"}) {
    const TemporaryFolder folder;
    const Outcome traced =
        run_command(scene("threads_exit_after_a_fault", {engine, "-o", "out"}), folder.path());
    SCOPED_TRACE(traced.err);
    EXPECT_EQ(traced.status, 4) << engine;
    EXPECT_TRUE(load_one(folder / "out").status.ended) << engine;
  }
}

const std::vector<Hardship> kHardships = {
    {"FullDisk", "counts", "No space left on device"},
    {"FileSizeLimit", "counts", "File too large"},
    {"FolderVanishes", "loses_its_folder", "No such file or directory"},
    {"SubscriberBefore", "profiles_itself", kUntraced, {"PROFILE_FROM_THE_START=1"}},
    {"SubscriberAfter", "profiles_itself", "launches-without-work"},
    {"MissingCupti", "counts", kUntraced, {"CUPTI_TRACE_CUPTI=libcupti.so.0"}},
    {"WrongCupti", "counts", kUntraced, {"CUPTI_TRACE_CUPTI=libm.so.6"}},
    {"ForkAmongThreads", "forks_among_threads"},
    {"ExitFromAThread", "exits_from_a_thread"},
    {"ImmediateExit", "exits_at_once"},
    {"Abort", "aborts"},
    {"ControlC", "awaits_a_signal", nullptr, {}, SIGINT},
    {"Terminate", "awaits_a_signal", nullptr, {}, SIGTERM},
    {"GpuFault", "faults"}};
INSTANTIATE_TEST_SUITE_P(Real, HostSafety, testing::ValuesIn(kHardships),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace ctrace::test
