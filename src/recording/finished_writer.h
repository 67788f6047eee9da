// Writes the compressed form of a recording file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "recording/file.h"
#include "recording/layout.h"

namespace ctrace {

// Nothing at `path` changes until commit().
class FinishedWriter {
 public:
  FinishedWriter(const std::filesystem::path& path, int64_t epoch);

  // Takes the class, thread and sequence from `header`.
  void add_chunk(ChunkHeader header, std::string_view records);
  void commit();

 private:
  ReplacementFile file_;
  std::filesystem::path buffer_file_;
  int64_t epoch_;
  uint32_t chunks_ = 0;
};

}  // namespace ctrace
