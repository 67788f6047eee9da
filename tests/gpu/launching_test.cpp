#include <gmock/gmock.h>

#include <algorithm>

#include "analysis/naming.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

size_t count_timing(const Process& process, Timing timing) {
  return static_cast<size_t>(std::ranges::count(process.device.launches, timing, &Launch::timing));
}

void expect_in_order(const Process& process) {
  for (size_t i = 1; i < process.device.launches.size(); ++i)
    ASSERT_LE(process.device.launches[i - 1].end(), process.device.launches[i].start) << "launch " << i;
}

void expect_example(const Process& process) {
  EXPECT_EQ(process.device.launches.size(), 100);
  expect_in_order(process);
  EXPECT_EQ(count_timing(process, Timing::kNothing), 0);
  EXPECT_EQ(process.device.work.size(), 7 * count_timing(process, Timing::kByNode));
  expect_all_work_tied(process);
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_THAT(failures(process), ElementsAre("cudaGraphInstantiateWithParams: cudaErrorInvalidValue"));
  size_t embeddings = 0;
  for (const Work& work : process.device.work) {
    if (!work_label(process, work).starts_with("embed")) continue;
    ++embeddings;
    EXPECT_NEAR(static_cast<double>(work.duration), 200'000, 10'000);
  }
  EXPECT_EQ(embeddings, count_timing(process, Timing::kByNode));
}

TEST_F(Recorded, SampledModeTimesEveryReplayAndTheNodesOfEverFewer) {
  const Traced& run = recorded("example", {kExample});
  expect_example(run.process);
  EXPECT_THAT(sampled_launches(run.process), ElementsAre(0, 8, 40));
  EXPECT_THAT(run.out, HasSubstr("sum after 100 steps: 300\n"));
}

TEST_F(Recorded, NodeModeTimesTheNodesOfEveryReplay) {
  const Process& process = recorded("example-by-node", {"--graph-trace=node", kExample}).process;
  expect_example(process);
  EXPECT_EQ(count_timing(process, Timing::kByNode), 100);
}

TEST_F(Recorded, GraphModeTimesNoNodes) {
  const Process& process = recorded("example-whole", {"--graph-trace=graph", kExample}).process;
  expect_example(process);
  EXPECT_EQ(count_timing(process, Timing::kWhole), 100);
}

TEST_F(Recorded, SamplesOfQueuedLaunchesKeepTheirOwnTimes) {
  const Process& process = recorded("queued", scene("queued_launches")).process;
  EXPECT_THAT(sampled_launches(process), testing::IsSupersetOf({0, 8, 40, 168}));
  EXPECT_GT(count_timing(process, Timing::kBounded), 0);
  EXPECT_EQ(count_timing(process, Timing::kWhole), 192);
  expect_in_order(process);
  for (const Launch& launch : process.device.launches)
    EXPECT_NEAR(static_cast<double>(launch.duration), 1'000'000, 50'000);
  for (const Work& work : process.device.work)
    EXPECT_NEAR(static_cast<double>(work.duration), 200'000, 10'000);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(OnGpu, SampleEveryFixesTheRate) {
  EXPECT_THAT(sampled_launches(trace_now({"--sample-every=30", kExample}).process),
              ElementsAre(0, 30, 60, 90));
}

Process trace_by_variable(const std::vector<std::string>& command) {
  const TemporaryFolder folder;
  const Outcome outcome =
      run({.words = command,
           .folder = folder.path(),
           .variables = {"CUDA_INJECTION64_PATH=" + kLibrary.string(), "CUPTI_TRACE_OUTPUT=alone"}});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(fs::exists(folder / "alone.json")) << outcome.err;
  return load_one(folder / "alone");
}

TEST_F(OnGpu, VariableAloneLeavesTheSameTrace) { expect_example(trace_by_variable({kExample})); }

void expect_decode(const Process& process) {
  ASSERT_EQ(process.built.executables.size(), 1);
  EXPECT_EQ(process.device.launches.size(), 12);
  expect_in_order(process);
  EXPECT_EQ(count_timing(process, Timing::kWhole), 10);
  EXPECT_THAT(failures(process), IsEmpty());
  EXPECT_EQ(process.device.launches.at(8).work_count,
            process.built.executables.begin()->second.layout.slots.size());
  expect_all_work_tied(process);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Recorded, PyTorchDecodeStepIsTracedWhole) { expect_decode(recorded("decode", kDecode).process); }

TEST_F(OnGpu, PyTorchDecodeStepIsTracedByTheVariableAlone) { expect_decode(trace_by_variable(kDecode)); }

TEST_F(Recorded, EagerWorkHasItsTimesAndCalls) {
  const Process& process = recorded("eager", scene("eager")).process;
  std::vector<std::string> seen;
  seen.reserve(process.device.work.size());
  for (const Work& work : process.device.work)
    seen.push_back(process.strings.raw(process.call(work.correlation)->name) + ": " +
                   work_label(process, work));
  EXPECT_THAT(seen,
              ElementsAre(testing::StartsWith("cudaLaunchKernel: spin"), "cudaMemsetAsync: Memset (Device)",
                          "cudaMemcpy: Memcpy DtoH (Device -> Pageable)",
                          testing::StartsWith("cudaLaunchKernel: spin")));
  EXPECT_NEAR(static_cast<double>(process.device.work.at(0).duration), 200'000, 10'000);
  EXPECT_EQ(process.device.work.at(2).bytes_or_shape, 1024);
  EXPECT_EQ(std::ranges::count_if(
                process.host.calls,
                [&](const Call& call) { return process.strings.raw(call.name).ends_with("Synchronize"); }),
            2);
}

TEST_F(Recorded, FailuresAreSeenWithOrWithoutACallbackAndNotReadyIsNone) {
  const Traced& run = recorded("eager", scene("eager"));
  EXPECT_EQ(run.fact("not_ready"), 600);
  EXPECT_THAT(failures(run.process), ElementsAre(testing::StartsWith("cudaLaunchKernel: cudaErrorInvalid"),
                                                 "cuDeviceGet: CUDA_ERROR_INVALID_DEVICE"));
}

TEST_F(OnGpu, EightThreadsThatLaunchAndRebuildLoseNoLaunch) {
  for (const char* mode : {"sampled", "node", "graph"}) {
    SCOPED_TRACE(mode);
    const Traced run = trace_now(scene("eight_threads", {"--graph-trace", mode}));
    EXPECT_EQ(run.process.device.launches.size(), run.fact("launches"));
    EXPECT_EQ(run.fact("kernels"), 10 * run.fact("launches"));
    EXPECT_EQ(count_timing(run.process, Timing::kNothing), 0);
    EXPECT_TRUE(std::ranges::all_of(run.process.device.launches, [](const Launch& launch) {
      return launch.work_count == (launch.timing == Timing::kByNode ? 10 : 0);
    }));
    expect_all_work_tied(run.process);
    EXPECT_THAT(losses(run.process), IsEmpty());
  }
}

TEST_F(OnGpu, FailingLaunchesFailExactlyAsUntraced) {
  for (const char* name : {"failing_launches", "double_free_launch"}) {
    const Outcome untraced = run({.words = scene(name)});
    ASSERT_EQ(untraced.status, 0) << untraced.out;
    for (const char* mode : {"sampled", "node", "graph"}) {
      const Traced traced = trace_now(scene(name, {"--graph-trace", mode}));
      EXPECT_EQ(traced.out, untraced.out) << name << " " << mode;
      EXPECT_TRUE(traced.process.status.ended) << name << " " << mode;
    }
  }
}

TEST_F(Recorded, FailingLaunchesAreRecordedWithTheDriversReason) {
  const Process& process = recorded("failing-launches", scene("failing_launches")).process;
  ASSERT_THAT(failures(process), ElementsAre("cudaGraphLaunch: cudaErrorInvalidValue",
                                             "cudaGraphLaunch: cudaErrorStreamCaptureUnsupported",
                                             "cudaStreamEndCapture: cudaErrorStreamCaptureInvalidated",
                                             "cudaGraphLaunch: cudaErrorInvalidValue"));
  EXPECT_THAT(process.host.failures[3].reason, HasSubstr("unfreed allocation"));
  EXPECT_EQ(count_timing(process, Timing::kNothing), 3);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Recorded, KilledProcessKeepsEveryCallAndAllWorkUpToTheLastFlush) {
  const Traced& run = recorded("killed", scene("killed"));
  const Process& process = run.process;
  EXPECT_FALSE(process.status.ended);
  ASSERT_EQ(process.device.launches.size(), run.fact("launches") + 1);
  const auto first_untimed = std::ranges::find(process.device.launches, Timing::kNothing, &Launch::timing);
  EXPECT_GT(first_untimed - process.device.launches.begin(), 0);
  EXPECT_EQ(count_timing(process, Timing::kNothing), process.device.launches.end() - first_untimed);
  EXPECT_THAT(losses(process), ElementsAre(testing::StartsWith("launches-without-work")));
}

}  // namespace
}  // namespace ctrace::test
