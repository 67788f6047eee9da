// Resolves the native stacks of a recording, on the machine that made it.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "recording/additions.h"

namespace ctrace {

class SymbolFile;

// Keeps the files that it has opened, since the ranks of a job share their libraries.
class Symbolizer {
 public:
  // A Symbol for each address that can be resolved, and a Notice for each module that cannot be used.
  // Nothing for a finished file, which holds them already.
  Additions symbols_for(const std::filesystem::path& recording_file);

 private:
  std::map<std::string, std::shared_ptr<SymbolFile>> files_;
};

}  // namespace ctrace
