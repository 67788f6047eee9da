#include "analysis/folding.h"

#include <gtest/gtest.h>

#include "tests/support/queries.h"
#include "tests/support/synthetic.h"

namespace ctrace::test {
namespace {

TEST(Folding, RepeatsAreFoldedOnlyIfThatSavesThreeNodes) {
  for (const uint32_t repeats : {3U, 4U}) {
    const TemporaryFolder folder;
    Synthetic program(folder / "a.ctrace");
    std::vector<Synthetic::Kernel> kernels = {{.name = "first"}};
    for (uint32_t i = 0; i < 100; ++i)
      kernels.push_back(
          {.name = i >= 10 && i < 10 + repeats ? "same" : "kernel" + std::to_string(i), .after = {i}});
    program.build(kernels);
    program.finish();
    const Process process = load_one(folder / "a.ctrace");
    const Profile profile = profile_of(process, process.built.executables.begin()->second);
    EXPECT_EQ(fold(profile, true).items.size(), repeats == 3 ? 101 : 98);
  }
}

}  // namespace
}  // namespace ctrace::test
