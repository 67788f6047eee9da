#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/setup.h"
#include "options/options.h"
#include "report/text.h"

namespace ctrace::cli {

int doctor() {
  const std::filesystem::path library = injection_library();
  std::vector<SetupFact> facts = probe_setup(library, /*with_gpus=*/true);
  if (facts.empty() || facts.front().topic != "library")
    facts.insert(facts.begin(), {.topic = "library", .usable = true, .text = library});
  const EnvironmentOptions environment = read_options(environ);
  for (const auto* problems : {&environment.errors, &environment.warnings}) {
    for (const std::string& problem : *problems) facts.push_back({.topic = "options", .text = problem});
  }
  if (const std::string other = other_injected_tool(library); !other.empty()) {
    facts.push_back(
        {.topic = "options",
         .text = fmt::format("{} is set to {}, and CUDA can load only one tool; unset the variable",
                             kInjectionVariable, other)});
  }
  for (const SetupFact& fact : facts)
    print(fmt::format("{:8} {:8} {}\n", fact.usable ? "ok" : "PROBLEM", fact.topic, printable(fact.text)));
  const bool ready = std::ranges::all_of(facts, &SetupFact::usable);
  if (ready)
    print(
        "Ready to trace. A program that brings its own CUPTI, as PyTorch does, is traced with its own "
        "copy.\n");
  return ready ? 0 : kDetected;
}

}  // namespace ctrace::cli
