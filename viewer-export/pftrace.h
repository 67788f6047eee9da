// Perfetto's own protobuf format, for traces that are too large as JSON.
#pragma once

#include "viewer-export/export.h"

namespace ctrace {

void export_pftrace(const Export& what, const std::filesystem::path& path);

}  // namespace ctrace
