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
// Each wrapper inside a launcher holds a shared lock on it, so that the last one knows itself.
inline constexpr std::string_view kWrappersFile = "wrappers";

// The name may be in either case.
bool has_ending(std::string_view name, std::string_view ending);

std::filesystem::path folder_for(const std::string& name);
// The NAME of NAME.ctrace.
std::string name_of_folder(const std::filesystem::path& folder);

// Makes NAME.ctrace for this run, or joins it. False if the folder or an export of that name belongs to
// another run. Throws if it cannot be made.
bool claim_name(const std::string& name, const std::string& run);

// The names of the exports that a run called NAME may have left. It takes NAME.ctrace.json, which no other
// run would, if the program has made a NAME.json itself.
std::vector<std::filesystem::path> exports_of(const std::string& name);

// The recording files in a folder, sorted by name.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

// Whether a running process holds the file.
bool is_being_written(const std::filesystem::path& file);

}  // namespace ctrace
