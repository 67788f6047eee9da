// The Chrome trace format, within what Perfetto accepts (docs/trace-format.md).
#pragma once

#include <filesystem>

#include "viewer-export/export.h"

namespace ctrace {

void export_chrome_json(const Trace& trace, const ExportChoice& choice, const std::filesystem::path& path);

}  // namespace ctrace
