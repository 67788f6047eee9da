#include <gmock/gmock.h>

#include <algorithm>
#include <future>

#include "analysis/findings/diagnosis.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

class Client : public OnGpu, public testing::WithParamInterface<const char*> {};

// Backward kernels are made on autograd's own thread, where there is no Python frame.
void expect_origins(const Process& process, const std::string& client) {
  const std::string file = client == "transformers" ? "[a-z_]+" : "(clients|resnet)";
  for (const Work& work : process.device.work) {
    if (work.slot == kNone) continue;
    const Origin& origin = process.origin(
        process.built.executables.at(work.executable()).layout.slots[work.slot].node->created.origin);
    ASSERT_THAT(origin.text,
                testing::ContainsRegex("^" + file +
                                       R"(\.py:[0-9]+ in |Backward|AccumulateGrad|autograd accumulation)"));
  }
}

TEST_P(Client, GivesTheSameOutputWithAllReplayedWorkTiedNothingLostAndNoFinding) {
  const std::vector<std::string> command = python("tests/gpu/clients.py", {GetParam()});
  auto plain = std::async(std::launch::async, [&] { return run({.words = command}); });
  const Traced traced = trace_now(command);
  const Outcome untraced = plain.get();
  ASSERT_EQ(untraced.status, 0) << untraced.err;
  EXPECT_EQ(traced.out, untraced.out);
  EXPECT_GT(std::ranges::count_if(traced.process.device.work, &Work::replayed), 0);
  expect_all_work_tied(traced.process);
  expect_origins(traced.process, GetParam());
  EXPECT_THAT(losses(traced.process), testing::IsEmpty());
  const Trace trace{{traced.process}};
  for (const Finding& finding : diagnose(trace).findings)
    ADD_FAILURE() << finding.id << ": " << finding.message;
  std::cout << GetParam() << ": " << traced.process.device.launches.size() << " launches, "
            << std::ranges::count(traced.process.device.launches, Timing::kBounded, &Launch::timing)
            << " with an inferred end, " << std::ranges::count_if(traced.process.device.work, &Work::replayed)
            << " replayed operations\n";
}

INSTANTIATE_TEST_SUITE_P(Real, Client, testing::Values("resnet", "compiled", "transformers", "jax", "cupy"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ctrace::test
