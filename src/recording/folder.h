// A recording is a folder, NAME.ctrace, with a file for each traced process and a file `run` that says
// which run it belongs to.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ctrace {

inline constexpr std::string_view kParquetEnding = ".parquet";  // of a folder of tables beside a recording

inline constexpr std::string_view kRunFile = "run";
// Under a launcher, each rank's `run` holds a shared lock on this file, to detect which rank ends last.
inline constexpr std::string_view kWrappersFile = "wrappers";

// Case-insensitive.
bool has_ending(std::string_view name, std::string_view ending);

std::filesystem::path folder_for(const std::string& name);
// The NAME of NAME.ctrace.
std::string name_of_folder(const std::filesystem::path& folder);

// Creates NAME.ctrace for this run, or joins it. False if the folder or an export of that name belongs to
// another run. Throws if the folder cannot be created.
bool claim_name(const std::string& name, const std::string& run);

// The names of the exports that a run called NAME may have left. They include NAME.ctrace.json, which is used
// if the program wrote a NAME.json of its own.
std::vector<std::filesystem::path> exports_of(const std::string& name);

// The recording files in a folder, sorted by name.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

// Whether a running process has the file locked.
bool is_being_written(const std::filesystem::path& file);

}  // namespace ctrace
