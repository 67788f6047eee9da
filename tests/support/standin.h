// Runs the real library and command against the stand-in for the driver and CUPTI.
#pragma once

#include <gtest/gtest.h>

#include "tests/support/queries.h"

namespace ctrace::test {

inline const fs::path kStandinFolder = kBuildFolder / "tests/injection/standin";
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
                     {"CUDA_INJECTION64_PATH=" + kLibrary.string(), "CUPTI_TRACE_OUTPUT=out"});
    return here({kStandinProgram, script}, std::move(variables));
  }

  TemporaryFolder folder_;
};

}  // namespace ctrace::test
