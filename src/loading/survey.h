// A quick look at each file: whose it is, and how much memory it would take.
#pragma once

#include <vector>

#include "model/process.h"

namespace ctrace {

struct Survey {
  Process::Identity identity;
  std::vector<std::string> notices{};  // of copies that were left out
  bool is_finished = false;
  bool has_ended = false;
  bool is_damaged = false;
  Nanoseconds last_time = 0;  // to within a second, if it has not ended
  uint64_t memory = 0;        // once loaded, by estimate
  uint64_t calls = 0;
  std::vector<StringId> waits{};  // the names of the calls that wait for the GPU
};

// Throws, naming the cause, for what is not a recording.
Survey survey_file(const std::filesystem::path& file);

// Leaves out copies of one file, and sorts the rest as a Trace has them.
void arrange(std::vector<Survey>& surveys);

// What a record of that kNumber and length takes once it is loaded and analysed, by estimate.
uint64_t memory_of_record(uint64_t type, size_t bytes);

}  // namespace ctrace
