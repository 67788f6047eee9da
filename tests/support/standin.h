// Runs the real library and command against the stand-in for the driver and CUPTI.
#pragma once

#include <gtest/gtest.h>

#include "tests/support/queries.h"

namespace ctrace::test {

// CTRACE_TEST_SANITIZED names a build of the library and the stand-in to use instead.
inline const char* const kSanitized = std::getenv("CTRACE_TEST_SANITIZED");
inline const fs::path kTracerFolder = kSanitized == nullptr ? kBuildFolder : kSanitized;
inline const fs::path kStandinFolder = kTracerFolder / "tests/injection/standin";
inline const std::string kStandinProgram = kStandinFolder / "standin_program";
inline constexpr int kProgramStatus = 7;

class WithStandin : public testing::Test {
 protected:
  // In the test's folder, with the stand-in as the machine's driver and CUPTI.
  [[nodiscard]] Invocation here(std::vector<std::string> words,
                                std::vector<std::string> variables = {}) const {
    variables.insert(variables.begin(), {"LD_LIBRARY_PATH=" + kStandinFolder.string(),
                                         "CUPTI_TRACE_CUPTI=" + (kStandinFolder / "libcuda.so.1").string()});
    return {.words = std::move(words), .folder = folder_.path(), .variables = std::move(variables)};
  }

  [[nodiscard]] Outcome command(std::vector<std::string> arguments,
                                std::vector<std::string> variables = {}) const {
    arguments.insert(arguments.begin(), kCommand);
    return run(here(std::move(arguments), std::move(variables)));
  }

  // Through the variable alone, into "out".
  [[nodiscard]] Invocation injected(const std::string& script,
                                    std::vector<std::string> variables = {}) const {
    variables.insert(variables.begin(),
                     {"CUDA_INJECTION64_PATH=" + (kTracerFolder / "lib/libcupti_trace.so").string(),
                      "CUPTI_TRACE_OUTPUT=out"});
    return here({kStandinProgram, script}, std::move(variables));
  }

  TemporaryFolder folder_;
};

class Library : public WithStandin {
 protected:
  // Whatever happens to us, the program must run to its end and keep its status.
  Process trace(const std::string& script, std::vector<std::string> variables = {}) {
    outcome_ = run(injected(script, std::move(variables)));
    EXPECT_EQ(outcome_.status, kProgramStatus) << outcome_.err;
    EXPECT_TRUE(outcome_.out.ends_with("done\n")) << outcome_.out;
    return load_one(folder_ / "out");
  }

  Outcome outcome_;
};

}  // namespace ctrace::test
