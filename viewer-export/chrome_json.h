// The Chrome trace format, within what Perfetto accepts (docs/trace-format.md).
#pragma once

#include <filesystem>

#include "viewer-export/export.h"

namespace ctrace {

void export_chrome_json(const Export& what, const std::filesystem::path& path);

// Whether the file exists and was not written by this exporter.
bool is_foreign_json(const std::filesystem::path& path);

}  // namespace ctrace
