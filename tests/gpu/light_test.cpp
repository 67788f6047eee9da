// The light engine beside the CUPTI engine and other tools, and --locate under both.
#include <gmock/gmock.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/profile.h"
#include "tests/gpu/traced.h"

namespace ctrace::test {
namespace {

const std::string kLight = "--engine=light";

std::vector<std::string> with(std::vector<std::string> options, const std::vector<std::string>& command) {
  options.insert(options.end(), command.begin(), command.end());
  return options;
}

// Each node's type and dependencies, for each executable.
std::vector<std::vector<std::string>> shapes_of(const Process& process) {
  std::vector<std::vector<std::string>> shapes;
  for (const auto& [id, executable] : process.built.executables) {
    std::vector<std::string>& shape = shapes.emplace_back();
    for (const Layout::Slot& slot : executable.layout.slots)
      shape.push_back(std::string(type_name(*slot.node->params)) + testing::PrintToString(slot.after));
  }
  return shapes;
}

class BothEngines : public OnGpu, public testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(BothEngines, GiveTheSameGraphs) {
  const auto [stored, name] = GetParam();
  const Process light = trace_now(scene(name, {kLight})).process;
  const Process cupti = load_one(fixture(stored));
  EXPECT_EQ(shapes_of(light), shapes_of(cupti));
  EXPECT_EQ(light.built.updates.size(), cupti.built.updates.size());
  EXPECT_FALSE(light.status.counters.contains(Counter::kUnmatchedIds));
}

INSTANTIATE_TEST_SUITE_P(
    Light, BothEngines,
    testing::Values(std::pair("across-threads", "capture_across_threads"),
                    std::pair("captured-nodes", "captured_nodes"), std::pair("children", "child_graphs"),
                    std::pair("conditionals", "conditionals"), std::pair("contexts", "contexts"),
                    std::pair("device-launches", "device_launches"),
                    std::pair("executable-changes", "executable_changes"),
                    std::pair("explicit-nodes", "explicit_nodes"),
                    std::pair("launch-attributes", "launch_attributes"), std::pair("updates", "updates")),
    [](const auto& test) { return test.param.second; });

TEST_F(OnGpu, InstrumentedCopiesFollowEveryUpdateAndGiveTheUntracedResult) {
  const std::string untraced = run({.words = scene("followed_updates")}).out;
  for (const std::vector<std::string>& options :
       {std::vector{kLight}, {kLight, "--graph-trace=node"}, {kLight, "--locate"}, {"--locate"}}) {
    const Traced traced = trace_now(scene("followed_updates", options));
    EXPECT_EQ(traced.out, untraced);
    const auto& copies = traced.process.evidence.all<record::InstrumentedCopyMade>();
    ASSERT_EQ(copies.size(), 1);
    EXPECT_EQ(copies[0].why_not, "");
  }
}

TEST_F(Recorded, InstrumentedCopyGivesTheKnownTimesOfKernelsOnBranches) {
  const Process& process = recorded("light/known-times", scene("known_times", {kLight})).process;
  const Profile light = profile_of(process, process.built.executables.begin()->second);
  const Process other = load_one(fixture("known-times"));
  const Profile cupti = profile_of(other, other.built.executables.begin()->second);
  ASSERT_EQ(light.nodes.size(), cupti.nodes.size());
  for (size_t slot = 0; slot < light.nodes.size(); ++slot)
    EXPECT_LE(std::abs(light.nodes[slot].time - cupti.nodes[slot].time), 5000) << slot;
  EXPECT_EQ(light.schedule.path, cupti.schedule.path);
  EXPECT_LE(std::abs(light.replays.whole.median - cupti.replays.whole.median), 30'000);
}

TEST_F(OnGpu, InstrumentedCopyInAPerThreadStreamAgreesWithCuptiOnShortKernelsOnBranches) {
  const Process light = trace_now(scene("short_branches", {kLight, "--sample-every=10"})).process;
  const Process cupti = trace_now(scene("short_branches", {"--sample-every=10"})).process;
  EXPECT_EQ(light.call(light.device.launches.at(0).moment.correlation)->stream, Address{2});
  EXPECT_THAT(losses(light), testing::IsEmpty());
  const Profile ours = profile_of(light, light.built.executables.begin()->second);
  const Profile theirs = profile_of(cupti, cupti.built.executables.begin()->second);
  std::vector<Nanoseconds> differences(theirs.nodes.size());
  for (size_t slot = 0; slot < differences.size(); ++slot)
    differences[slot] = std::abs(ours.nodes.at(slot).time - theirs.nodes[slot].time);
  const Distribution apart = distribution_of(differences);
  std::cout << "median " << apart.median << " ns apart, p99 " << apart.p99 << ", at most " << apart.max
            << "\n";
  EXPECT_LE(apart.median, 1000);
}

TEST_F(OnGpu, LightEngineLeavesTheOutputAndStatusOfMisbehavingProgramsAlone) {
  for (const char* name : {"counts", "forks_among_threads", "exits_at_once", "aborts", "loses_its_folder"}) {
    const TemporaryFolder untraced_folder;
    const TemporaryFolder folder;
    const Outcome untraced = run({.words = scene(name), .folder = untraced_folder.path()});
    const Outcome traced = run_command(scene(name, {kLight, "-o", "out"}), folder.path());
    EXPECT_EQ(std::tie(traced.out, traced.status, traced.signal),
              std::tie(untraced.out, untraced.status, untraced.signal))
        << name;
  }
}

Finding::RunningNode only_culprit(const Traced& run) {
  const Trace trace{{run.process}};
  const Diagnosis diagnosis = diagnose(trace);
  EXPECT_EQ(diagnosis.findings.size(), 1);
  EXPECT_EQ(diagnosis.findings.at(0).nodes.size(), 1);
  return diagnosis.findings.at(0).nodes.at(0);
}

class RecordedTrouble : public Recorded, public testing::WithParamInterface<int> {};

// Seeds 0 to 5 plant each kind of failure in a chain and on a branch. Seeds 6 to 11 do the same under CUPTI.
TEST_P(RecordedTrouble, IsLocatedAtItsNodeAndReplay) {
  const std::string seed = std::to_string(GetParam());
  const Traced& run =
      recorded("light/planted-" + seed, scene("planted_trouble", {GetParam() < 6 ? kLight : "--engine=cupti",
                                                                  "--locate", "env", "SEED=" + seed}));
  const Trace trace{{run.process}};
  const Diagnosis diagnosis = diagnose(trace);
  ASSERT_EQ(diagnosis.findings.size(), 1);
  const std::vector<Finding::RunningNode>& nodes = diagnosis.findings[0].nodes;
  EXPECT_LE(nodes.size(), GetParam() % 2 == 0 ? 1 : 4);
  const auto planted =
      std::ranges::find(nodes, run.fact("node"), [](const auto& one) { return index_of(one.node->id); });
  ASSERT_NE(planted, nodes.end());
  EXPECT_EQ(planted->replay, run.fact("replay"));
}

INSTANTIATE_TEST_SUITE_P(Recorded, RecordedTrouble, testing::Range(0, 12));

class RecordedLayerTrouble : public Recorded, public testing::WithParamInterface<int> {};

TEST_P(RecordedLayerTrouble, IsLocatedInItsLayer) {
  const std::string seed = std::to_string(GetParam());
  const Traced& run = recorded("light/planted-layer-" + seed,
                               with({kLight, "--locate"}, python("tests/gpu/planted.py", {seed})));
  const Finding::RunningNode culprit = only_culprit(run);
  EXPECT_EQ(run.process.module_path(run.process.origin(culprit.node->created.origin)),
            std::to_string(run.fact("layer")));
  EXPECT_EQ(culprit.replay, run.fact("replay"));
}

INSTANTIATE_TEST_SUITE_P(Recorded, RecordedLayerTrouble, testing::Range(0, 3));

TEST_F(OnGpu, LightEngineAndTorchProfilerBothSeeEveryReplay) {
  const std::vector<std::string> command = python("tests/gpu/planted.py", {"profiled"});
  const Traced traced = trace_now(with({kLight}, command));
  EXPECT_EQ(traced.out, run({.words = command}).out);
  EXPECT_GT(traced.fact("kernels"), 0);
  EXPECT_EQ(traced.process.device.launches.size(), 20);
  EXPECT_THAT(losses(traced.process), testing::IsEmpty());
}

}  // namespace
}  // namespace ctrace::test
