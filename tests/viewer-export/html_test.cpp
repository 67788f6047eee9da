// Real Chromium opens the page.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// What visit.mjs saw as it looked around, searched, and clicked on the first match.
json visit(const fs::path& recording, const std::string& query) {
  const TemporaryFolder folder;
  const Outcome exported = run_command({"export", recording, "-o", folder / "page.html"});
  EXPECT_EQ(exported.status, 0) << exported.err;
  const Outcome outcome =
      run({.words = {"node", kSourceFolder / "tests/viewer-export/visit.mjs", folder / "page.html", query}});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  json seen = json::parse(outcome.out);
  EXPECT_EQ(seen.at("errors"), json::array());
  EXPECT_EQ(seen.at("requests"), 1) << "only the file itself";
  return seen;
}

TEST(Page, ShowsADecodeStepFoldedWithItsTimesAndStacks) {
  const json seen = visit(fixture("decode-plain"), "rsqrt");
  EXPECT_EQ(seen.at("boxes"), json::array({"x16"}));
  EXPECT_EQ(seen.at("items"), 24);
  EXPECT_EQ(seen.at("criticalItems"), 24);
  EXPECT_GT(seen.at("colours"), 3);
  EXPECT_EQ(seen.at("dots"), 200);
  EXPECT_EQ(seen.at("dimmed"), 22);
  EXPECT_EQ(std::stoi(seen.at("matches").get<std::string>()), 32);
  EXPECT_THAT(seen.at("details").get<std::string>(),
              testing::ContainsRegex("torch.rsqrt.*grid: .*arguments 0: 0x.*in attend.*layer 15"));
  EXPECT_THAT(seen.at("byRange").get<std::string>(), HasSubstr("attention"));
  EXPECT_TRUE(seen.at("pans") == true && seen.at("zooms") == true);
}

TEST(Page, ShowsFindingsAndOnlyTheCriticalBranch) {
  const json seen = visit(fixture("example"), "activate");
  EXPECT_THAT(seen.at("findings").get<std::string>(), HasSubstr("error[instantiate-failed]"));
  EXPECT_EQ(seen.at("items"), 9);
  EXPECT_LT(seen.at("criticalItems"), 9);
  EXPECT_EQ(seen.at("edges"), 10);
}

TEST(Page, DrawsEachBodyInABox) {
  EXPECT_EQ(visit(fixture("conditionals"), "spin").at("boxes").size(), 1 + 3 + 2);
}

TEST(Page, SearchOpensTheStretchOfALargeGraphThatHoldsAHostileName) {
  const TemporaryFolder folder;
  Synthetic program(folder / "a.ctrace");
  std::vector<Synthetic::Kernel> kernels = chain_of(5000, 5000);
  kernels[4321].name = kHostileName;
  program.set_origin("<!--<script>.py", 1);
  program.launch(program.build(kernels), 1000);
  program.finish();
  const json seen = visit(folder / "a.ctrace", "</script>");
  EXPECT_LE(seen.at("items"), 60);
  EXPECT_THAT(seen.at("details").get<std::string>(),
              testing::StartsWith(R"(=1+1,"a" </script><b>\x1b[2J\x0a\xff)"));
  EXPECT_THAT(seen["details"].get<std::string>(), HasSubstr("<!--<script>.py:1"));
}

}  // namespace
}  // namespace ctrace::test
