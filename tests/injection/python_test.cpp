// Runs python_stacks.py under python3, and under each interpreter in CTRACE_TEST_PYTHONS (a PATH-like list).
#include <gtest/gtest.h>

#include <cstdlib>
#include <sstream>

#include "tests/support/subprocess.h"

namespace ctrace::test {
namespace {

TEST(PythonStacks, MatchTheInterpretersOwn) {
  const char* more = std::getenv("CTRACE_TEST_PYTHONS");
  std::istringstream interpreters(std::string("python3:") + (more == nullptr ? "" : more));
  for (std::string python; std::getline(interpreters, python, ':');) {
    const Outcome outcome = run({.words = {python, kSourceFolder / "tests/injection/python_stacks.py",
                                           kBuildFolder / "tests/injection/liborigin_probe.so"}});
    EXPECT_EQ(outcome.out, "810 stacks match\n0 frames in shutdown\n0 frames at exit\n") << python << "\n"
                                                                                         << outcome.err;
    EXPECT_EQ(outcome.status, 0) << python;
  }
}

}  // namespace
}  // namespace ctrace::test
