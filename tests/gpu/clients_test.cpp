#include <gmock/gmock.h>

#include <algorithm>
#include <future>

#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

class Client : public OnGpu, public testing::WithParamInterface<const char*> {};

TEST_P(Client, GivesTheSameOutputWithAllReplayedWorkTiedAndNothingLost) {
  const std::vector<std::string> command = python("tests/gpu/clients.py", {GetParam()});
  auto plain = std::async(std::launch::async, [&] { return run({.words = command}); });
  const Traced traced = trace_now(command);
  const Outcome untraced = plain.get();
  ASSERT_EQ(untraced.status, 0) << untraced.err;
  EXPECT_EQ(traced.out, untraced.out);
  EXPECT_GT(std::ranges::count_if(traced.process.work, &Work::replayed), 0);
  expect_all_work_tied(traced.process);
  EXPECT_THAT(losses(traced.process), testing::IsEmpty());
  std::cout << GetParam() << ": " << traced.process.launches.size() << " launches, "
            << std::ranges::count(traced.process.launches, Timing::kBounded, &Launch::timing)
            << " with an inferred end, " << std::ranges::count_if(traced.process.work, &Work::replayed)
            << " replayed operations\n";
}

INSTANTIATE_TEST_SUITE_P(Real, Client, testing::Values("resnet", "compiled", "transformers", "jax", "cupy"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ctrace::test
