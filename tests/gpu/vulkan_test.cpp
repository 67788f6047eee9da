// Kernels launched through Vulkan, on NVIDIA's driver.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/profile.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

const Traced& example() {
  return recorded("vulkan", {"--vulkan", kBuildFolder / "examples/vulkan_launches"});
}

TEST_F(Recorded, VulkanLaunchesHaveTheirNamesDimensionsAndArguments) {
  const Process& process = example().process;
  for (size_t nth = 0; const std::string queue : {"graphics", "compute"}) {
    const Graph& graph = instantiated(process, nth++);
    for (uint32_t position = 0; position < 6; ++position) {
      const auto& kernel = params_of<KernelNode>(graph, position);
      const bool by_params = position % 2 == 0;
      EXPECT_EQ(process.strings.raw(kernel.function), "add");
      EXPECT_EQ(kernel.grid, by_params ? (Dim3{4, 2, 1}) : (Dim3{1, 1, 1}));
      EXPECT_EQ(kernel.block, by_params ? (Dim3{32, 1, 1}) : (Dim3{1, 1, 3}));
      EXPECT_EQ(kernel.shared_memory, by_params ? 0 : 256);
      EXPECT_EQ(kernel.vulkan->param_count, by_params ? 3 : 0);
      EXPECT_EQ(kernel.vulkan->extra_count, by_params ? 0 : 1);
      const std::vector<Bytes> arguments = kernel.arguments.value_or(std::vector<Bytes>());
      ASSERT_EQ(arguments.size(), 3);
      EXPECT_EQ(arguments[0], bytes_like(example().fact(queue + "_address")));
      EXPECT_EQ(arguments[1], bytes_like((position / 2) + 1));
      EXPECT_EQ(arguments[2].data.substr(0, 2) + arguments[2].data.substr(8),
                bytes_like(int16_t{2}).data + bytes_like(3.0).data);
    }
    EXPECT_EQ(example().fact(queue + "_count"), 100 * (256 + 3) * (1 + 2 + 3) * 2 * 3);
  }
}

TEST_F(Recorded, VulkanSubmissionsAllAppearAndAKernelOf500MicrosecondsReadsSo) {
  const Process& process = example().process;
  ASSERT_EQ(process.built.executables.size(), 2);
  for (const auto& [id, executable] : process.built.executables) {
    const Profile profile = profile_of(process, executable);
    EXPECT_EQ(profile.samples.size(), 100);
    EXPECT_NEAR(static_cast<double>(profile.nodes.back().runs.median), 500'000, 15'000);
  }
  EXPECT_EQ(process.device.work.size(), 2 * 100 * 7);
  expect_all_work_tied(process);
  EXPECT_THAT(losses(process), testing::IsEmpty());
}

TEST_F(Recorded, CudaAndVulkanOfOneProcessGiveOneTimeline) {
  const TemporaryFolder folder;
  fs::path recording = fixture("vulkan-and-cuda");
  if (wants_gpu()) {
    const char* keep = std::getenv("CTRACE_TEST_KEEP");
    recording = (keep == nullptr ? folder.path() : keep) / "vulkan-and-cuda";
    run_command(
        {"-f", "-o", recording, "--vulkan", kBuildFolder / "tests/vulkan/vulkan_scenes", "with-cuda"});
    write_file(recording.string() + ".out", "");
  }
  run_command({"export", recording, "-o", folder / "both.json"});
  std::map<double, std::string> work;
  std::set<int> host_processes;
  const auto trace = nlohmann::json::parse(read_file(folder / "both.json"));
  for (const auto& event : trace["traceEvents"]) {
    const std::string category = event.value("cat", "");
    if (category == "kernel" || category == "gpu_memset") work[event["ts"]] = category;
    if (category == "vulkan" || category == "cuda_driver") host_processes.insert(event["pid"].get<int>());
  }
  EXPECT_THAT(
      work, testing::ElementsAre(testing::Pair(testing::_, "kernel"), testing::Pair(testing::_, "gpu_memset"),
                                 testing::Pair(testing::_, "kernel")));
  EXPECT_EQ(host_processes.size(), 1);
}

}  // namespace
}  // namespace ctrace::test
