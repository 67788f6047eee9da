// One self-contained page: findings, tables, replay times and the graphs, drawn by the script in page/.
#pragma once

#include "viewer-export/export.h"

namespace ctrace {

// Throws if this build has no layout library.
void export_html(const Export& what, const std::filesystem::path& path);

}  // namespace ctrace
