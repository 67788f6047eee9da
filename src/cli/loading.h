// Loads recordings for a command, with a progress bar and warnings.
#pragma once

#include <span>

#include "loading/loading.h"

namespace ctrace::cli {

// The result lives until the process ends: freeing millions of nodes one by one takes seconds.
Loaded& load(std::span<const std::filesystem::path> recordings, const std::vector<std::string>& user_code);

// The two halves of `load`, for a command that loads more than once: a pattern need match in one part only.
Loaded& load_part(std::span<const std::filesystem::path> recordings,
                  const std::vector<std::string>& user_code);
void say_unmatched(const std::vector<std::string>& user_code, const std::vector<const Trace*>& parts);

}  // namespace ctrace::cli
