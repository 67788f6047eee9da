// Loads recordings for a command, with symbols and source lines for those that are not finished.
#pragma once

#include <map>
#include <span>

#include "model/trace.h"

namespace ctrace::cli {

struct Loaded {
  Trace trace;
  std::map<std::filesystem::path, std::vector<record::Record>>
      additions;  // by file: what it does not hold yet
};

// The result lives until the process ends: freeing millions of nodes one by one takes seconds.
Loaded& load(std::span<const std::filesystem::path> recordings,
             const std::vector<std::string>& user_code = {});

}  // namespace ctrace::cli
