// The real layer under the real loader. Below it are Khronos's validation layer, our extension layer and
// lavapipe; or, with CTRACE_TEST_GPU, NVIDIA's driver.
#include <gmock/gmock.h>

#include "analysis/gpu_ranges.h"
#include "analysis/naming.h"
#include "model/trace.h"
#include "recording/reader.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Grids = std::vector<uint32_t>;

const bool kOnGpu = std::getenv("CTRACE_TEST_GPU") != nullptr;

class Layer : public testing::Test {
 protected:
  void SetUp() override {
    if (kOnGpu && run_command({"doctor"}).status != 0) GTEST_SKIP() << "needs a GPU";
  }

  [[nodiscard]] Outcome play(const std::string& scene, std::vector<std::string> words,
                             std::vector<std::string> variables = {}) const {
    words.insert(words.end(), {kTracerFolder / "tests/vulkan/vulkan_scenes", scene});
    if (!kOnGpu) {
      words.insert(words.end(), {"VK_LAYER_KHRONOS_validation", "VK_LAYER_CUPTITRACE_test_extension"});
      variables.insert(variables.begin(),
                       {"VK_LAYER_PATH=/usr/share/vulkan/explicit_layer.d:" +
                            (kBuildFolder / "tests/vulkan/layer").string(),
                        "VK_LOADER_DRIVERS_SELECT=lvp*",
                        "LSAN_OPTIONS=detect_leaks=0",  // lavapipe leaks, with or without the layer
                        "VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"});
    }
    return run({.words = words, .folder = folder_.path(), .variables = variables});
  }

  // Validation writes to standard output, so the same output also means that it has no more to say.
  Process trace(const std::string& scene, std::vector<std::string> options = {}) {
    const Outcome untraced = play(scene, {});
    options.insert(options.begin(), {kTracerFolder / "bin/cupti-trace", "--vulkan", "-o", "out"});
    traced_ = play(scene, options);
    EXPECT_EQ(untraced.status, 0) << untraced.err;
    EXPECT_EQ(traced_.status, 0) << traced_.err;
    EXPECT_EQ(traced_.out, untraced.out);
    EXPECT_THAT(traced_.out, testing::Not(HasSubstr("Validation")));
    Process process = load_vulkan(folder_ / "out");
    expect_all_work_tied(process);
    return process;
  }

  TemporaryFolder folder_;
  Outcome traced_;
};

// Of the kernels that were timed, launch by launch.
std::vector<Grids> grids_of(const Process& process) {
  std::vector<Grids> all;
  for (const Launch& launch : process.device.launches) {
    Grids& grids = all.emplace_back();
    for (const Work& work : process.work_of(launch)) grids.push_back(process.shape_of(work).grid.x);
  }
  return all;
}

TEST_F(Layer, EachSubmissionOfABufferIsALaunchBetweenItsCallAndTheWaitsEnd) {
  const Process process = trace("resubmits");
  EXPECT_THAT(grids_of(process), testing::AllOf(SizeIs(100), Each(Grids{1, 2, 3})));
  EXPECT_THAT(edges_of(instantiated(process, 0)), ElementsAre("0<-", "1<-0", "2<-1"));
  EXPECT_THAT(losses(process), IsEmpty());
  EXPECT_THAT(process.status.notices, IsEmpty());
  constexpr Nanoseconds kCalibration = 50'000;
  for (const Launch& launch : process.device.launches) {
    const Call* submit = process.call(launch.moment.correlation);
    EXPECT_GT(launch.start + kCalibration, submit->start);
    EXPECT_LT(launch.end() - kCalibration, std::next(submit)->end());
  }
  EXPECT_EQ(process.strings.raw(process.call(process.device.launches[1].moment.correlation)->name),
            "vkQueueSubmit2");
}

TEST_F(Layer, LaunchIsDecodedWithItsArgumentsAndOrigin) {
  const Process process = trace("resubmits");
  const auto& kernel = params_of<KernelNode>(instantiated(process, 0), 1);
  EXPECT_EQ(process.strings.raw(kernel.function), "add");
  EXPECT_EQ(kernel.vulkan->param_count, 2);
  EXPECT_THAT(kernel.arguments.value_or(std::vector<Bytes>()), ElementsAre(testing::_, bytes_like(1)));
  EXPECT_THAT(process.origin(instantiated(process, 0).nodes[1]->created.origin).text,
              testing::StartsWith("scenes.cpp:"));
  EXPECT_THAT(read_file(folder_ / "out.json"),
              testing::AllOf(HasSubstr(R"("format":"PTX")"), HasSubstr(R"("parameter sizes":[8,4])")));
}

TEST_F(Layer, BufferThatIsInFlightManyTimesGivesEachItsOwnTimesAndNobodyWaits) {
  const Process process = trace("simultaneous");
  EXPECT_THAT(grids_of(process), testing::AllOf(SizeIs(200), Each(Grids{1, 2})));
  EXPECT_EQ(std::ranges::adjacent_find(process.device.launches, {}, &Launch::start),
            process.device.launches.end());
  EXPECT_EQ(process.call(process.device.launches[0].moment.correlation),
            process.call(process.device.launches[1].moment.correlation));
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Layer, SecondaryBuffersAreChildGraphsAndWhatCannotBeTimedIsCounted) {
  const Process process = trace("secondaries");
  EXPECT_THAT(types_of(instantiated(process, 0)),
              ElementsAre("kernel", "child graph", "child graph", "child graph", "kernel"));
  EXPECT_THAT(process.built.executables.begin()->second.layout.slots, SizeIs(9));
  EXPECT_THAT(grids_of(process), testing::AllOf(SizeIs(3), Each(Grids{1, 2, 3, 5})));
  EXPECT_THAT(losses(process), ElementsAre("untimed-vulkan-kernels=6"));
}

TEST_F(Layer, LaunchesInRenderPassesAreTimed) {
  const Process process = trace("render-passes");
  EXPECT_EQ(grids_of(process),
            (std::vector<Grids>{{5}, {5}, {1}, {2}, {3}, {4}, {5}, {5}, {1}, {2}, {3}, {4}}));
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Layer, ResetAndFreedBuffersEndTheirGraphs) {
  const Process process = trace("resets");
  EXPECT_EQ(grids_of(process), (std::vector<Grids>{{1}, {2}, {3}, Grids(70, 4)}));
  EXPECT_THAT(process.built.executables, SizeIs(5));
  for (const auto& [id, executable] : process.built.executables) EXPECT_TRUE(executable.destroyed);
  EXPECT_THAT(losses(process), IsEmpty());
}

// Closed histograms are never dropped, so they would use up the size limit.
TEST_F(Layer, HistogramOfAnIdleBufferStaysOpen) {
  ASSERT_EQ(play("idles", {kTracerFolder / "bin/cupti-trace", "--vulkan", "-o", "out"}).status, 0);
  const Process process = load_vulkan(folder_ / "out");
  EXPECT_THAT(process.device.launches, SizeIs(2));
  Reader(process.identity.file).for_each_record([](const ChunkHeader&, const record::Record& one) {
    EXPECT_FALSE(std::holds_alternative<record::Histogram>(one));
  });
}

TEST_F(Layer, TwoDevicesOnTwoThreadsKeepTheirOwnQueues) {
  const Process process = trace("two-devices");
  EXPECT_EQ(std::ranges::count(grids_of(process), Grids{1, 2}), 50);
  EXPECT_EQ(std::ranges::count(grids_of(process), Grids{2, 1}), 50);
  EXPECT_THAT(process.device.stream_names, SizeIs(2));
}

TEST_F(Layer, BufferThatMayRunOnTwoQueuesAtOnceIsTimedAtGraphLevel) {
  if (!kOnGpu) GTEST_SKIP() << "lavapipe has one queue";
  const Process process = trace("two-queues");
  EXPECT_EQ(std::ranges::count(process.device.launches, Timing::kWhole, &Launch::timing), 40);
  EXPECT_EQ(std::ranges::count(grids_of(process), Grids{2}), 20);
  EXPECT_THAT(losses(process), ElementsAre("untimed-vulkan-kernels=40"));
}

TEST_F(Layer, GraphModeGivesOnlyEachBuffersTotalTime) {
  const Process process = trace("secondaries", {"--graph-trace=graph"});
  EXPECT_EQ(std::ranges::count(process.device.launches, Timing::kWhole, &Launch::timing), 3);
  EXPECT_THAT(losses(process), IsEmpty());
}

TEST_F(Layer, LabelsActAsRanges) {
  const Process process = trace("labels", {"--capture-range=nvtx:frame"});
  const Graph& graph = instantiated(process, 0);
  std::vector<std::string> ranges;
  ranges.reserve(graph.nodes.size());
  for (const SharedNode& node : graph.nodes)
    ranges.push_back(ranges_text(process, process.origin(node->created.origin)));
  EXPECT_THAT(ranges, ElementsAre("network", "network / layer 1", ""));
  EXPECT_THAT(graph.label, testing::StartsWith("upscale ("));
  EXPECT_THAT(process.device.stream_names, ElementsAre(testing::Pair(0, "main queue")));
  EXPECT_THAT(process.device.launches, SizeIs(1));
  ranges.clear();
  for (const GpuRange& range : gpu_ranges(process)) ranges.push_back(*range.name);
  EXPECT_THAT(ranges, ElementsAre("frame", "network", "layer 1"));
}

TEST_F(Layer, FailedCallIsReportedWithItsLine) {
  EXPECT_THAT(failures(trace("missing-kernel")),
              ElementsAre(testing::StartsWith("vkCreateCuFunctionNVX: VK_ERROR_")));
  EXPECT_THAT(traced_.err, HasSubstr("scenes.cpp:"));
}

TEST_F(Layer, LoadersVariablesAloneLeaveATraceAtExit) {
  const Outcome outcome = play("exits",
                               {"sh", "-c", R"(VK_LAYER_PATH=$0:$VK_LAYER_PATH exec "$@")",
                                kTracerFolder / "share/vulkan/explicit_layer.d"},
                               {"VK_INSTANCE_LAYERS=VK_LAYER_CUPTITRACE_kernels", "CUPTI_TRACE_OUTPUT=out"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(grids_of(load_vulkan(folder_ / "out")), ElementsAre(Grids{1}));
  EXPECT_TRUE(fs::exists(folder_ / "out.json")) << outcome.err;
}

TEST_F(Layer, ProgramWithoutTheExtensionCallsTheNextLayerDirectly) {
  const Outcome outcome =
      play("without-the-extension", {kTracerFolder / "bin/cupti-trace", "--vulkan", "-o", "out"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, play("without-the-extension", {}).out);
  EXPECT_THROW(load_vulkan(folder_ / "out"), std::runtime_error);
}

TEST_F(Layer, ValidationSeesOurBuffers) {
  if (kOnGpu) GTEST_SKIP() << "validation runs on lavapipe";
  const Outcome outcome =
      play("is-invalid", {kTracerFolder / "bin/cupti-trace", "--vulkan"}, {"VK_LOADER_DEBUG=layer"});
  EXPECT_THAT(outcome.out, HasSubstr("Validation Error"));
  const std::string chain = outcome.err.substr(outcome.err.rfind("vkCreateDevice layer callstack"));
  EXPECT_THAT(chain,
              testing::ContainsRegex("CUPTITRACE_kernels.*KHRONOS_validation.*CUPTITRACE_test_extension"));
}

}  // namespace
}  // namespace ctrace::test
