#include "analysis/graph_diff.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "tests/support/expected.h"
#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using Kernels = std::vector<Synthetic::Kernel>;
using testing::ElementsAre;

struct Differences {
  std::vector<uint32_t> removed;     // positions in the older graph
  std::vector<uint32_t> added;       // in the newer one
  std::vector<std::string> changed;  // "FIELD BEFORE AFTER;" for each field, node by node
  size_t edges = 0;
  std::string text;

  [[nodiscard]] size_t count() const { return removed.size() + added.size() + changed.size() + edges; }
};

Differences differences(const Kernels& older, const Kernels& newer) {
  const TemporaryFolder folder;
  Synthetic program(folder.path());
  const ExecutableId first = program.build(older);
  const ExecutableId second = program.build(newer);
  program.finish();
  const Process process = load_one(folder.path());
  const GraphView before{process, process.built.executables.at(first).layout};
  const GraphView after{process, process.built.executables.at(second).layout};
  const GraphDiff diff = diff_graphs(before, after, Addresses::kIgnored);
  Differences found{.removed = diff.removed,
                    .added = diff.added,
                    .changed = {},
                    .edges = diff.edges_added.size() + diff.edges_removed.size(),
                    .text = text_of_lines(difference_lines(before, after, diff, 1000))};
  for (const GraphDiff::Changed& node : diff.changed) {
    std::string& fields = found.changed.emplace_back();
    for (const FieldChange& field : node.fields)
      fields += field.name + " " + field.before + " " + field.after + ";";
  }
  return found;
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
  const Differences longer = differences(layers, with_inserted(layers, 136, "extra"));
  EXPECT_THAT(longer.added, ElementsAre(137));
  EXPECT_EQ(longer.count(), 1);
  const Differences shorter = differences(with_inserted(layers, 136, "kernel_3"), layers);
  EXPECT_THAT(shorter.removed, ElementsAre(137));
  EXPECT_EQ(shorter.count(), 1);
  expect_text("reports: an added node, and a removed one", longer.text + shorter.text);
}

TEST(GraphDiff, NodesInsertedIntoEveryLayerAreAllThatDiffersThoughEveryGridChanges) {
  const Kernels layers = chain_of(2000, 25);
  Kernels newer = layers;
  for (uint32_t layer = 80; layer-- > 0;) newer = with_inserted(newer, (layer * 25) + 7, "extra");
  for (Synthetic::Kernel& kernel : newer) kernel.grid = 2;
  const Differences found = differences(layers, newer);
  ASSERT_EQ(found.added.size(), 80);
  for (const uint32_t position : found.added) EXPECT_EQ(newer.at(position).name, "extra");
  EXPECT_THAT(found.changed, testing::Each("grid 1 2;argument 0 1 2;"));
  EXPECT_EQ(found.changed.size(), 2000);
  EXPECT_EQ(found.count(), 2080);
}

TEST(GraphDiff, AnEdgeAndAFunctionAreOneDifferenceEach) {
  const Kernels older = chain_of(6, 6);
  Kernels newer = older;
  newer[4].after.push_back(0);
  newer[2].name = "other";
  const Differences found = differences(older, newer);
  EXPECT_THAT(found.changed, ElementsAre("function kernel_2 other;"));
  EXPECT_EQ(found.edges, 1);
  EXPECT_EQ(found.count(), 2);
  expect_text("reports: an added edge and a changed function", found.text);
}

TEST(GraphDiff, EqualBranchesAreToldApartByWhatFollowsThem) {
  const Kernels older = {{"root"},      {"head", {0}},  {"head", {0}},
                         {"left", {1}}, {"right", {2}}, {"join", {3, 4}}};
  Kernels newer = {{"root"}, {"head", {0}}, {"head", {0}}, {"right", {1}}, {"left", {2}}, {"join", {3, 4}}};
  EXPECT_EQ(differences(older, newer).count(), 0);
  newer.push_back({"extra", {5}});
  const Differences found = differences(older, newer);
  EXPECT_THAT(found.added, ElementsAre(6));
  EXPECT_EQ(found.count(), 1);
}

TEST(GraphDiff, OrderOfConstructionAndAddressesMakeNoDifference) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const Kernels older = random_graph(random);
    Kernels newer = older;
    for (Synthetic::Kernel& kernel : newer) kernel.pointer = Address{0x7f0000000000 + random()};
    Kernels same = older;
    for (Synthetic::Kernel& kernel : same) kernel.pointer = Address{0x7e0000000000};
    ASSERT_EQ(differences(same, reordered(newer, random)).count(), 0) << seed;
    newer.push_back({.name = "extra", .after = {static_cast<uint32_t>(random() % older.size())}});
    newer = reordered(newer, random);
    const Differences found = differences(same, newer);
    ASSERT_EQ(found.count(), 1) << seed << "\n" << found.text;
    ASSERT_EQ(newer.at(found.added.at(0)).name, "extra") << seed;
  }
}

}  // namespace
}  // namespace ctrace::test
