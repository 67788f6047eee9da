// The Chrome trace format, within what Perfetto accepts (docs/trace-format.md).
#pragma once

#include <filesystem>

#include "model/trace.h"

namespace ctrace {

void export_chrome_json(const Trace& trace, const std::filesystem::path& path);

}  // namespace ctrace
