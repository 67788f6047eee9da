// One or more recordings, loaded.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "model/process.h"

namespace ctrace {

struct Trace {
  std::vector<Process> processes;  // by rank, then by GPU, then by start

  [[nodiscard]] bool was_traced() const;
  // A process that used CUDA and Vulkan is in the list twice, and counts once.
  [[nodiscard]] bool is_one_process() const;
  [[nodiscard]] bool has_all_launches() const;
  [[nodiscard]] bool has_several_hosts() const;
  // The Unix time, in nanoseconds, from which timelines and periods count.
  [[nodiscard]] int64_t base_time() const;
};

// The recording files that the arguments stand for, each once. An argument is a folder, a file in one, or the
// NAME or NAME.json beside one. Throws, naming the cause, for one that is none of these or holds nothing.
std::vector<std::filesystem::path> recording_files(std::span<const std::filesystem::path> arguments);
// The folder, or the one file, that an argument stands for.
std::filesystem::path resolve_recording(const std::filesystem::path& argument);

}  // namespace ctrace
