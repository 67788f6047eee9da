// Writes a trace in the format that a file's name asks for.
#pragma once

#include <filesystem>
#include <string>

#include "model/trace.h"

namespace ctrace {

// ".json, .json.gz"
std::string export_endings();

// Throws if the name has none of those endings.
void check_export_name(const std::filesystem::path& path);

void export_trace(const Trace& trace, const std::filesystem::path& path);

}  // namespace ctrace
