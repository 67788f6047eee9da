// Steps, pools and advice, against programs that print their own figures.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/advice/advice.h"
#include "analysis/findings/diagnosis.h"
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
  EXPECT_FALSE(found->is_upper_bound);  // without the callback, the host can also work ahead of the GPU
}

const Traced& compiled_lengths() {
  return recorded("advice/compiled-lengths", python("tests/gpu/compiled_lengths.py"));
}

TEST_F(Recorded, WarmUpStepsOfACompilerThatCapturesEachLengthCountAsRebuilding) {
  const Trace trace{{compiled_lengths().process}};
  const AdviceList list = advise(trace, "");
  ASSERT_FALSE(list.items.empty());
  EXPECT_EQ(list.items[0].id, "rebuilds");
  EXPECT_THAT(list.items[0].evidence, testing::Contains(testing::HasSubstr("eager warm-up step")));
  // The steps that capture are all sampled, and must count nonetheless: 32 builds in 63 steps.
  if (!wants_gpu()) {
    EXPECT_THAT(list.items[0].evidence.front(), testing::HasSubstr("0.5 times per step"));
  }
  EXPECT_EQ(std::ranges::count(list.items, "eager-fallback", &Advice::id), 0);
}

TEST_F(Recorded, CompilersOwnWaitsDoNotEndAStep) {
  const Steps steps(compiled_lengths().process, "");
  ASSERT_FALSE(steps.all().empty());
  EXPECT_EQ(steps.all().back().number, 63);
}

TEST_F(Recorded, CompilersGraphsAreToldApartByShapeAndNotByTheStepNumber) {
  const Trace trace{{compiled_lengths().process}};
  std::vector<std::string> labels;
  for (const auto& [id, graph] : trace.processes[0].built.graphs) {
    if (graph.label.starts_with("forward")) labels.push_back(graph.label);
  }
  ASSERT_GT(labels.size(), 8);
  EXPECT_THAT(labels, testing::Each(testing::ContainsRegex("[(]tokens=8x[0-9]+x256[)]")));
  const Diagnosis diagnosis = diagnose(trace);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_THAT(diagnosis.findings[0].evidence,
              testing::Contains(testing::ContainsRegex("had tokens=8x[0-9]+x256 at the earlier capture")));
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
