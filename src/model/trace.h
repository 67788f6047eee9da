// One or more recordings, loaded.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "model/process.h"

namespace ctrace {

struct Trace {
  std::vector<Process> processes;  // by rank, then by start
};

// The recording files that the arguments stand for, each once. An argument is a folder, a file in one, or the
// NAME or NAME.json beside one. Throws, naming the cause, for one that is none of these or holds nothing.
std::vector<std::filesystem::path> recording_files(std::span<const std::filesystem::path> arguments);
// The folder, or the one file, that an argument stands for.
std::filesystem::path resolve_recording(const std::filesystem::path& argument);

Process load_process(const std::filesystem::path& file);
Trace load_trace(std::span<const std::filesystem::path> arguments);

}  // namespace ctrace
