// Occupancy, judged by NVIDIA's own calculator.
#include "analysis/occupancy.h"

#include <cuda_occupancy.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "tests/support/queries.h"

namespace ctrace::test {
namespace {

using record::DeviceLimits;

constexpr uint32_t kKiB = 1024;

cudaOccResult by_nvidia(const DeviceLimits& limits, const record::KernelShape& kernel, int carveout) {
  cudaOccDeviceProp device;
  device.computeMajor = static_cast<int>(limits.compute_major);
  device.computeMinor = static_cast<int>(limits.compute_minor);
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = static_cast<int>(limits.threads_per_sm);
  device.regsPerBlock = device.regsPerMultiprocessor = static_cast<int>(limits.registers_per_sm);
  device.warpSize = 32;
  device.sharedMemPerBlock = size_t{48} * kKiB;
  device.sharedMemPerMultiprocessor = limits.shared_memory_per_sm;
  device.numSms = static_cast<int>(limits.sms);
  device.sharedMemPerBlockOptin = limits.shared_memory_per_sm - limits.reserved_shared_memory;
  device.reservedSharedMemPerBlock = limits.reserved_shared_memory;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = 1024;
  function.numRegs = static_cast<int>(kernel.registers);
  function.sharedSizeBytes = kernel.static_shared_memory;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin - kernel.static_shared_memory;
  function.numBlockBarriers = 1;
  cudaOccDeviceState state;
  state.carveoutConfig = carveout;
  cudaOccResult result{};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state,
                                                    static_cast<int>(kernel.block.volume()),
                                                    kernel.dynamic_shared_memory),
            CUDA_OCC_SUCCESS);
  return result;
}

std::string limits_in(const cudaOccResult& result) {
  std::string names;
  for (const auto& [bit, name] : {std::pair(OCC_LIMIT_REGISTERS, "registers"),
                                  {OCC_LIMIT_SHARED_MEMORY, "shared memory"},
                                  {OCC_LIMIT_WARPS, "warps"},
                                  {OCC_LIMIT_BLOCKS, "blocks"}}) {
    if ((result.limitingFactors & bit) != 0) names.append(names.empty() ? "" : ", ").append(name);
  }
  return names;
}

TEST(Occupancy, IsNvidiasForRandomKernelsFromVoltaToBlackwell) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  std::set<std::string> seen;
  for (const DeviceLimits& limits : {DeviceLimits{7, 0, 80, 2048, 32, 65536, 96 * kKiB, 0},
                                     {7, 5, 40, 1024, 16, 65536, 64 * kKiB, 0},
                                     {8, 0, 108, 2048, 32, 65536, 164 * kKiB, kKiB},
                                     {8, 6, 84, 1536, 16, 65536, 100 * kKiB, kKiB},
                                     {8, 9, 128, 1536, 24, 65536, 100 * kKiB, kKiB},
                                     {9, 0, 132, 2048, 32, 65536, 228 * kKiB, kKiB},
                                     {10, 0, 148, 2048, 32, 65536, 228 * kKiB, kKiB},
                                     {12, 0, 170, 1536, 24, 65536, 100 * kKiB, kKiB}}) {
    for (int i = 0; i < 20'000; ++i) {
      record::KernelShape kernel{.grid = {1, 1, 1}, .block = {1 + below(1024U >> below(6)), 1, 1}};
      kernel.registers = 1 + below(255U >> below(3));
      kernel.static_shared_memory = below(2) * below(16 * kKiB);
      kernel.dynamic_shared_memory = below(2) * below(limits.shared_memory_per_sm >> below(6));
      const auto carveout = below(2) == 0 ? std::nullopt : std::optional(below(101));
      const cudaOccResult expected = by_nvidia(limits, kernel, carveout ? static_cast<int>(*carveout) : -1);
      const Occupancy ours = occupancy_of(limits, kernel, carveout).value_or(Occupancy());
      const auto account = testing::Message()
                           << limits.compute_major << "." << limits.compute_minor << ", kernel " << i;
      ASSERT_EQ(ours.blocks_per_sm, expected.activeBlocksPerMultiprocessor) << account;
      if (ours.blocks_per_sm == 0) continue;
      ASSERT_EQ(ours.limited_by, limits_in(expected)) << account;
      seen.insert(ours.limited_by);
    }
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"registers", "shared memory", "warps", "blocks"}));
}

TEST(Occupancy, NodesOfARealModelShowItWithWavesAndTheShareOfSms) {
  const DeviceLimits hopper{9, 0, 132, 2048, 32, 65536, 228 * kKiB, kKiB};
  const Outcome report = run_command({"report", fixture("models/resnet"), "-r", "nodes", "--format=json"});
  const auto nodes = nlohmann::json::parse(report.out).at("nodes");
  const auto volume = [](const std::string& sizes) {
    uint32_t product = 1;
    const std::regex number("[0-9]+");
    for (auto at = std::sregex_iterator(sizes.begin(), sizes.end(), number); at != std::sregex_iterator();
         ++at)
      product *= static_cast<uint32_t>(std::stoul(at->str()));
    return product;
  };
  size_t kernels = 0;
  for (const auto& node : nodes) {
    if (node.at("occupancy").is_null()) continue;
    ++kernels;
    record::KernelShape kernel{.block = {volume(node.at("block")), 1, 1}};
    kernel.registers = node.at("registers");
    kernel.dynamic_shared_memory = node.at("shared memory bytes");
    const double blocks = by_nvidia(hopper, kernel, -1).activeBlocksPerMultiprocessor;
    const double grid = volume(node.at("grid"));
    SCOPED_TRACE(node.dump());
    EXPECT_NEAR(node.at("occupancy"), blocks * std::ceil(kernel.block.x / 32.0) / 64, 1e-4);
    EXPECT_NEAR(node.at("waves"), grid / blocks / 132, 1e-3);
    EXPECT_NEAR(node.at("SMs filled"), std::min(grid / 132, 1.0), 1e-4);
  }
  EXPECT_GT(kernels, 50);
}

}  // namespace
}  // namespace ctrace::test
