// Resolves the native stacks of a recording, on the machine that made it.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "recording/additions.h"

namespace ctrace {

class SymbolFile;

// Keeps the files that it has opened, since the ranks of a job share their libraries. Threads may share it.
class Symbolizer {
 public:
  // A Symbol for each address that can be resolved, and a Notice for each module that cannot be used.
  // Nothing for a finished file, which holds them already.
  Additions symbols_for(const std::filesystem::path& recording_file);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<SymbolFile>> files_;
};

}  // namespace ctrace
