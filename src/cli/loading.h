// Loads recordings for a command, with symbols for those that are not finished.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/trace.h"

namespace ctrace::cli {

struct Loaded {
  Trace trace;
  std::map<std::filesystem::path, std::vector<record::Record>> symbols;  // by file
};

Loaded load(std::span<const std::filesystem::path> recordings,
            const std::vector<std::string>& user_code = {});

}  // namespace ctrace::cli
