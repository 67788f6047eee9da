// Real Chromium opens the page. page_scenarios.mjs has what is done there, and what must be seen.
#include <gmock/gmock.h>

#include <bit>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"
#include "viewer-export/page_arguments.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;

// Returns the lines that the scenario prints.
std::vector<std::string> use_page(const fs::path& recording, const std::string& scenario) {
  const TemporaryFolder folder;
  const Outcome exported = run_command({"export", recording, "-o", folder / "page.html"});
  EXPECT_EQ(exported.status, 0) << exported.err;
  const Outcome outcome = run({.words = {"node", kSourceFolder / "tests/viewer-export/page_scenarios.mjs",
                                         folder / "page.html", scenario}});
  EXPECT_EQ(outcome.status, 0) << recording << ": " << outcome.err;
  return lines_of(outcome.out);
}

TEST(Page, FindingLeadsToItsNodeLayerAndLines) { use_page(fixture("stale-input"), "findingLeadsToItsNode"); }

TEST(Page, FaultLeadsToTheRunningNodeAndItsReplay) {
  use_page(fixture("light/planted-layer-1"), "runningNodeAndReplayAreLinked");
}

TEST(Page, NodesOfGraphsThatNeverRanAreLinkedToo) {
  for (const std::string name : {"cycle", "unjoined", "host_node_in_body", "update_changes_type"})
    use_page(fixture("mistakes/" + name), "everyNodeInFindingsIsLinked");
}

TEST(Page, AddressHoldsTheViewThroughReloadBackAndForward) {
  use_page(fixture("models/server"), "addressHoldsTheView");
}

TEST(Page, SearchCoversAllGraphsStacksAndLayers) {
  use_page(fixture("models/server"), "searchCoversAllGraphsStacksAndLayers");
}

TEST(Page, FoldedBlockAndEachRepeatOpenAndClose) {
  use_page(fixture("decode-plain"), "blocksAndRepeatsOpenAndClose");
}

TEST(Page, ArgumentsAreTypedAndStructsFolded) {
  use_page(fixture("stale-input"), "structsAreFoldedAndPointersNamed");
}

TEST(Page, PlotNamesTheSlowestReplayAndItsStep) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  program.set_origin("model.py", 1);
  const ExecutableId executable = program.build(chain_of(5, 5));
  for (int step = 0; step < 100; ++step) {
    program.launch(executable, step == 70 ? 3'000'000 : 1'000'000);
    program.synchronize();
  }
  program.finish();
  use_page(folder / "a.ctrace", "plotNamesTheSlowestReplay");
}

TEST(Page, GraphFitsShowsSlackAndLetsThePageScroll) {
  use_page(fixture("example"), "graphFitsAndLetsThePageScroll");
}

TEST(Page, BodiesAreFramedAndSayWhenTheyRun) {
  EXPECT_THAT(
      use_page(fixture("conditionals"), "bodiesAreFramedAndNamed"),
      testing::UnorderedElementsAre(HasSubstr("loop body"), HasSubstr("is true"), HasSubstr("is false"),
                                    HasSubstr("case 0"), HasSubstr("case 1"), HasSubstr("case 2")));
}

TEST(Page, TablesSortBothWaysLinkAndExplainTheirColumns) {
  use_page(fixture("stale-input"), "tablesSortLinkAndExplain");
}

TEST(Page, WorksWithTheKeyboardAlone) { use_page(fixture("decode-plain"), "worksWithTheKeyboardAlone"); }

TEST(Page, FitsANarrowWindow) { use_page(fixture("stale-input"), "fitsANarrowWindow"); }

TEST(Page, LinksWorkInANotebookFrame) { use_page(fixture("stale-input"), "linksWorkInANotebookFrame"); }

TEST(Page, ProgramWithoutGraphsStillShowsItsLayers) {
  use_page(fixture("models/eager"), "programWithoutGraphs");
}

TEST(Page, LargeGraphOpensInGroupsAndAHostileNameStaysText) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  std::vector<Synthetic::Kernel> kernels = chain_of(10'000, 10'000);
  kernels[4321].name = kHostileName;
  program.set_origin("<!--<script>.py", 1);
  program.launch(program.build(kernels), 1000);
  program.finish();
  use_page(folder / "a.ctrace", "largeGraphOpensInGroups");
}

TEST(Page, SlowRankAndItsSlowestReplayAreFoundAmongAMillionOn64Ranks) {
  const TemporaryFolder folder;
  for (uint32_t rank = 0; rank < 64; ++rank) {
    Synthetic program(folder / "a.ctrace", rank);
    program.set_origin("model.py", 1);
    const ExecutableId executable = program.build(chain_of(20, 20));
    for (int launch = 0; launch < 15'625; ++launch)
      program.launch(executable, (rank == 37 ? 130'000 : 100'000) + (launch == 12'345 ? 50'000 : launch % 7));
    program.finish();
  }
  use_page(folder / "a.ctrace", "manyRanksAndReplays");
}

template <class T>
Bytes bytes_of(T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {{bytes.begin(), bytes.end()}};
}

TEST(PageArguments, AreReadAsTheirTypes) {
  EXPECT_EQ(argument_text("float", bytes_of(2.0F)), "2.0");
  EXPECT_EQ(argument_text("double", bytes_of(-0.25)), "-0.25");
  EXPECT_EQ(argument_text("int", bytes_of(-3)), "-3");
  EXPECT_EQ(argument_text("bool", bytes_of(true)), "true");
  EXPECT_EQ(argument_text("__half", bytes_of(uint16_t{0xc100})), "-2.5");
  EXPECT_EQ(argument_text("c10::BFloat16", bytes_of(uint16_t{0x4020})), "2.5");
  EXPECT_EQ(argument_text("float*", bytes_of(uint64_t{16})), std::nullopt);
}

TEST(PageArguments, WithoutATypeAWordThatMayBeAFloatIsGivenBothWays) {
  EXPECT_EQ(argument_text("", bytes_of(2.0F)), "2.0 as a float, or 1073741824 as an integer");
  EXPECT_EQ(argument_text("", bytes_of(4096)), "4096");
}

}  // namespace
}  // namespace ctrace::test
