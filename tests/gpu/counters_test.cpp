// --counters, against kernels whose traffic is known.
#include <gmock/gmock.h>

#include "analysis/hardware_counters.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

TEST_F(Recorded, CountersGiveTheKnownBytesOfACopyKernelAndBreakNoCapture) {
  for (const std::string mode : {"sampled", "node"}) {
    const Traced& run =
        recorded("counters-" + mode, scene("known_traffic", {"--counters", "--graph-trace=" + mode}));
    EXPECT_THAT(run.process.status.notices, testing::IsEmpty());
    const Profile profile = profile_of(run.process, run.process.built.executables.begin()->second);
    const std::vector<CounterTotals> nodes = counters_by_slot(profile);
    const CounterTotals& copy = nodes.at(0);
    const CounterTotals& spin = nodes.at(1);
    const double copies = copy.time / static_cast<double>(profile.nodes[0].time);
    const auto bytes = static_cast<double>(run.fact("bytes"));
    std::cout << mode << ": " << copies << " copies, each reading " << copy.bytes_read / copies / bytes
              << " and writing " << copy.bytes_written / copies / bytes << " of their size\n";
    ASSERT_GT(copies, 1.9);
    EXPECT_NEAR(copy.bytes_read / copies, bytes, 0.03 * bytes);
    EXPECT_NEAR(copy.bytes_written / copies, bytes, 0.06 * bytes);  // some is still in the L2 cache
    EXPECT_GT(copy.sm_active / copy.time, 0.95);
    EXPECT_LT(spin.bytes_read / copies, 0.01 * bytes);
    EXPECT_LT(spin.sm_active / spin.time, 0.03);
  }
}

TEST_F(OnGpu, CountersLetPyTorchExitCleanly) {
  std::vector<std::string> command = kDecode;
  command.insert(command.begin(), "--counters");
  const Traced run = trace_now(command);
  EXPECT_FALSE(run.process.device.counters.empty());
  EXPECT_THAT(losses(run.process), testing::IsEmpty());
  EXPECT_TRUE(run.process.status.ended);
}

}  // namespace
}  // namespace ctrace::test
