// Steps, pools and advice, against programs that print their own figures.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/advice/advice.h"
#include "analysis/graph_costs.h"
#include "analysis/graph_pools.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

const Traced& advice_case(const std::string& model, const std::string& name) {
  return recorded("advice/" + model + "-" + name,
                  python("tests/benchmarks/predictions/cases.py", {model, name}));
}

TEST_F(Recorded, StepsAndPoolsAreTheProgramsOwnThoughItsWarmUpRepeatsOneLayer) {
  const Traced& run = advice_case("encoder", "eager-fallback");
  const auto own =
      nlohmann::json::parse(run.out.substr(run.out.find('{'), run.out.find('}') - run.out.find('{') + 1));
  const Steps steps(run.process, "");
  const GraphCoverage coverage(steps, steps.each());
  EXPECT_EQ(coverage.steps, own["steps"]);
  EXPECT_EQ(coverage.graph_steps, own["graph steps"]);
  const std::vector<GraphPool> pools = graph_pools(run.process);
  ASSERT_EQ(pools.size(), 1);
  EXPECT_EQ(pools[0].held, own["pool bytes"]);
}

TEST_F(Recorded, PaddingIsReadFromTheFramesOfALaunch) {
  Trace trace;
  trace.processes.push_back(advice_case("mlp", "padding").process);
  const AdviceList list = advise(trace, "");
  ASSERT_EQ(list.items.size(), 1);
  EXPECT_EQ(list.items[0].id, "padding");
  EXPECT_THAT(list.items[0].change, testing::StartsWith("add 1024, 1536 to"));
  EXPECT_THAT(list.items[0].evidence, testing::Contains(testing::HasSubstr("size is tokens in serve")));
}

TEST_F(Recorded, JaxHostCallbackIsNamedAtItsLine) {
  const Trace trace{{recorded("advice/jax-callback", python("tests/gpu/jax_callback.py")).process}};
  const AdviceList list = advise(trace, "");
  const auto found = std::ranges::find_if(
      list.items, [](const Advice& one) { return one.message.starts_with("a host callback"); });
  ASSERT_NE(found, list.items.end());
  EXPECT_EQ(found->place.value_or(Frame()).place(), "jax_callback.py:18");
  EXPECT_TRUE(found->is_upper_bound);
}

TEST_F(Recorded, DriverTakesMemoryInBlocksThatSmallExecutablesShare) {
  const Process& process = advice_case("mlp", "padding").process;
  std::vector<std::optional<uint64_t>> taken;
  for (const auto& [id, executable] : process.built.executables)
    taken.push_back(driver_memory(process, executable));
  EXPECT_THAT(taken, testing::ElementsAre(2U << 20U, 0));
}

}  // namespace
}  // namespace ctrace::test
