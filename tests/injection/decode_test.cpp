#include <gmock/gmock.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "injection/cuda/calls/call_table.h"
#include "injection/cuda/decode/attributes.h"
#include "injection/cuda/decode/nodes.h"
#include "injection/cuda/sample_schedule.h"
#include "recording/describe.h"

namespace ctrace::injection {
namespace {

// The value's 32-bit words are 1, 2, 3, ..., so a wrong member or offset shows.
std::string decoded(uint32_t id) {
  std::array<uint32_t, 16> words{};
  for (uint32_t i = 0; i < words.size(); ++i) words[i] = i + 1;
  if (id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW)
    words = {1, 2, 3, 0, std::bit_cast<uint32_t>(0.25F), 2, 1};
  if (id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP) words = {0x0302};
  KernelNode kernel;
  LaunchAttributes attributes;
  decode_attribute(id, std::bit_cast<CUlaunchAttributeValue>(words), attributes);
  kernel.attributes = attributes;
  return describe(NodeParams(kernel), [](StringId) { return ""; })["attributes"].dump();
}

TEST(LaunchAttributes, EachIdReadsItsOwnMember) {
  const std::map<uint32_t, std::string> expected = {
      {0, "null"},
      {1,
       R"({"access policy window":{"base":"0x200000001","bytes":3,"hit ratio":0.25,"hit":"CU_ACCESS_PROPERTY_PERSISTING","miss":"CU_ACCESS_PROPERTY_STREAMING"}})"},
      {2, R"({"cooperative":true})"},
      {3, R"({"synchronization policy":"CU_SYNC_POLICY_AUTO"})"},
      {4, R"({"cluster dimension":[1,2,3]})"},
      {5, R"({"cluster scheduling policy":"CU_CLUSTER_SCHEDULING_POLICY_SPREAD"})"},
      {6, R"({"programmatic stream serialization":true})"},
      {7, R"({"programmatic event":{"event":"0x200000001","flags":3,"trigger at block start":true}})"},
      {8, R"({"priority":1})"},
      {9, R"({"memory sync domain map":{"default domain":2,"remote domain":3}})"},
      {10, R"({"memory sync domain":"CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE"})"},
      {11, R"({"preferred cluster dimension":[1,2,3]})"},
      {12, R"({"launch completion event":{"event":"0x200000001","flags":3}})"},
      {13, R"({"device updatable":{"enabled":true,"device node":"0x400000003"}})"},
      {14, R"({"shared memory carveout":1})"},
      {16, R"({"nvlink util centric scheduling":true})"},
      {17, R"({"portable cluster size mode":"CU_LAUNCH_PORTABLE_CLUSTER_MODE_REQUIRE_PORTABLE"})"},
      {18, R"({"shared memory mode":"CU_SHARED_MEMORY_MODE_REQUIRE_PORTABLE"})"}};
  for (const auto& [id, json] : expected) EXPECT_EQ(decoded(id), json);
}

TEST(LaunchAttributes, UnknownIdKeepsItsRawBytes) {
  EXPECT_THAT(decoded(99),
              testing::MatchesRegex(
                  R"(\{"unknown":\[\{"id":99,"value":"0100000002000000[0-9a-f]{104}10000000"\}\]\})"));
}

TEST(NodeParams, SemaphoreWaitKeepsEveryValue) {
  auto* semaphore = reinterpret_cast<CUexternalSemaphore>(0x50);  // NOLINT(performance-no-int-to-ptr)
  CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS values{};
  values.params.fence.value = 6;
  values.params.nvSciSync.reserved = 7;
  values.params.keyedMutex = {8, 9};
  values.flags = 1;
  CUgraphNodeParams params{};
  params.type = CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT;
  params.extSemWait = {&semaphore, &values, 1};
  EXPECT_EQ(decode_node(params, {}), NodeParams(SemaphoreWaitNode{{{Address{0x50}, 6, 7, 8, 9, 1}}}));
}

TEST(CallNames, SuffixesAreToldApart) {
  const CallName name = parse_call_name("cuStreamBeginCapture_v2_ptsz");
  EXPECT_EQ(name.written, "cuStreamBeginCapture");
  EXPECT_EQ(name.versioned, "cuStreamBeginCapture_v2");
  EXPECT_TRUE(name.per_thread_stream);
  EXPECT_EQ(parse_call_name("__cudaLaunchKernel_v13000").written, "cudaLaunchKernel");
}

TEST(Sampling, ThinsOutToOneInAThousand) {
  std::vector<uint64_t> samples = {0};
  while (samples.size() < 8) samples.push_back(next_sample(samples.back(), 0));
  EXPECT_THAT(samples, testing::ElementsAre(0, 8, 40, 168, 680, 1680, 2680, 3680));
}

TEST(Sampling, LateSampleDoesNotShiftTheSchedule) {
  EXPECT_EQ(next_sample(11, 0), 40);
  EXPECT_EQ(next_sample(1700, 0), 2680);
  EXPECT_EQ(next_sample(23, 10), 30);
}

}  // namespace
}  // namespace ctrace::injection
