// Turns a file's records into a Process.
#pragma once

#include <functional>

#include "model/process.h"
#include "recording/additions.h"
#include "recording/reader.h"

namespace ctrace {

// Stands in for the records of a whole file.
struct PartOfFile {
  Part part;
  std::function<void(const Reader::RecordVisitor& visit)> for_each_record;
  // Fills in how much was left out, once the graphs have been built.
  std::function<void(Process& process)> note_left_out{};
};

struct LoadOptions {
  std::vector<std::string> user_code{};  // for choose_origins()
  Additions additions{};                 // to be read as if the file held them
  Progress progress{};
  const PartOfFile* part = nullptr;
};

// The file as it is. loading/ adds symbols and source lines.
Process load_process(const std::filesystem::path& file, LoadOptions options = {});

}  // namespace ctrace
