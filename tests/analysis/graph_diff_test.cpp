#include "analysis/graph_diff.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using Kernels = std::vector<Synthetic::Kernel>;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> differences(const Kernels& older, const Kernels& newer) {
  const TemporaryFolder folder;
  Synthetic program(folder.path());
  const ExecutableId first = program.build(older);
  const ExecutableId second = program.build(newer);
  program.finish();
  const Process process = load_one(folder.path());
  const GraphView before{process, process.executables.at(first).layout};
  const GraphView after{process, process.executables.at(second).layout};
  return difference_lines(before, after, diff_graphs(before, after, Addresses::kIgnored), 1000);
}

// Between a node of a chain and the next.
Kernels with_inserted(Kernels kernels, uint32_t after, const std::string& name) {
  kernels.insert(kernels.begin() + after + 1, {.name = name});
  for (uint32_t i = 1; i < kernels.size(); ++i) kernels[i].after = {i - 1};
  return kernels;
}

Kernels random_graph(std::mt19937& random) {
  Kernels kernels(2 + (random() % 40));
  for (uint32_t i = 0; i < kernels.size(); ++i) {
    kernels[i] = {.name = "k" + std::to_string(random() % 50), .grid = i + 1};
    for (uint32_t before = 0; before < i; ++before) {
      if (random() % i < 2) kernels[i].after.push_back(before);
    }
  }
  return kernels;
}

Kernels reordered(const Kernels& kernels, std::mt19937& random) {
  std::vector<uint32_t> place(kernels.size());
  std::iota(place.begin(), place.end(), 0U);
  std::ranges::shuffle(place, random);
  Kernels shuffled(kernels.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    shuffled[place[i]] = kernels[i];
    for (uint32_t& before : shuffled[place[i]].after) before = place[before];
  }
  return shuffled;
}

TEST(GraphDiff, OneInsertedNodeIsOneDifference) {
  const Kernels layers = chain_of(400, 25);
  EXPECT_THAT(differences(layers, with_inserted(layers, 136, "extra")),
              ElementsAre("added node 3:137 (extra)"));
  EXPECT_THAT(differences(with_inserted(layers, 136, "kernel_3"), layers),
              ElementsAre("removed node 1:137 (kernel_3)"));
}

TEST(GraphDiff, NodesInsertedIntoEveryLayerAreAllThatDiffersThoughEveryGridChanges) {
  const Kernels layers = chain_of(2000, 25);
  Kernels newer = layers;
  for (uint32_t layer = 80; layer-- > 0;) newer = with_inserted(newer, (layer * 25) + 7, "extra");
  for (Synthetic::Kernel& kernel : newer) kernel.grid = 2;
  const std::vector<std::string> lines = differences(layers, newer);
  EXPECT_THAT(std::span(lines).first(80), testing::Each(testing::MatchesRegex("added .*extra.")));
  EXPECT_THAT(std::span(lines).subspan(80),
              testing::Each(testing::MatchesRegex("changed .*grid: 1 -> 2, argument 0: 1 -> 2")));
}

TEST(GraphDiff, AnEdgeAndAFunctionAreOneDifferenceEach) {
  const Kernels older = chain_of(6, 6);
  Kernels newer = older;
  newer[4].after.push_back(0);
  newer[2].name = "other";
  EXPECT_THAT(differences(older, newer),
              ElementsAre("added the edge from node 3:0 (kernel_0) to node 3:4 (kernel_4)",
                          "changed node 3:2 (other): function: kernel_2 -> other"));
}

TEST(GraphDiff, EqualBranchesAreToldApartByWhatFollowsThem) {
  const Kernels older = {{"root"},      {"head", {0}},  {"head", {0}},
                         {"left", {1}}, {"right", {2}}, {"join", {3, 4}}};
  Kernels newer = {{"root"}, {"head", {0}}, {"head", {0}}, {"right", {1}}, {"left", {2}}, {"join", {3, 4}}};
  EXPECT_THAT(differences(older, newer), IsEmpty());
  newer.push_back({"extra", {5}});
  EXPECT_THAT(differences(older, newer), ElementsAre("added node 3:6 (extra)"));
}

TEST(GraphDiff, OrderOfConstructionAndAddressesMakeNoDifference) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const Kernels older = random_graph(random);
    Kernels newer = older;
    for (Synthetic::Kernel& kernel : newer) kernel.pointer = Address{0x7f0000000000 + random()};
    Kernels same = older;
    for (Synthetic::Kernel& kernel : same) kernel.pointer = Address{0x7e0000000000};
    ASSERT_THAT(differences(same, reordered(newer, random)), IsEmpty()) << seed;
    newer.push_back({.name = "extra", .after = {static_cast<uint32_t>(random() % older.size())}});
    ASSERT_THAT(differences(same, reordered(newer, random)), ElementsAre(testing::EndsWith("(extra)")))
        << seed;
  }
}

}  // namespace
}  // namespace ctrace::test
