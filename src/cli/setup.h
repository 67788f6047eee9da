// The injection library, and what it would find on this machine.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "options/options.h"

namespace ctrace::cli {

inline constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";

// Beside this program, under whatever prefix. Throws if it is not there.
std::filesystem::path injection_library();

// What kInjectionVariable names, unless that is `library`; or "".
std::string other_injected_tool(const std::filesystem::path& library);

// Sets the variables that make Vulkan's loader find our layer and use it. Throws if it is not installed.
void enable_vulkan_layer();

struct SetupFact {
  std::string topic;
  bool usable = false;
  std::string text;
};

// Asks the library in a child process, so that nothing of CUDA is left in this one.
std::vector<SetupFact> probe_setup(const std::filesystem::path& library, bool with_gpus);

// The environment variables, as NAME=VALUE, that make the program load the injected library.
std::vector<std::string> loading_variables(const std::filesystem::path& library,
                                           const RecordingOptions& options);

}  // namespace ctrace::cli
