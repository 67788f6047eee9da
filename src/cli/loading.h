// Loads recordings for a command, with the symbols and source lines that they lack and this machine has.
#pragma once

#include <map>
#include <span>

#include "model/trace.h"

namespace ctrace::cli {

struct Loaded {
  Trace trace;
  // What each file does not hold yet.
  std::map<std::filesystem::path, std::vector<record::Record>> additions;
};

// The result lives until the process ends: freeing millions of nodes one by one takes seconds.
Loaded& load(std::span<const std::filesystem::path> recordings, const std::vector<std::string>& user_code);

// The two halves of `load`, for a command that loads more than once: a pattern need match in one part only.
Loaded& load_part(std::span<const std::filesystem::path> recordings,
                  const std::vector<std::string>& user_code);
void say_unmatched(const std::vector<std::string>& user_code, const std::vector<const Trace*>& parts);

}  // namespace ctrace::cli
