// Graphs as the user built them, in Graphviz's DOT language.
#pragma once

#include <filesystem>

#include "viewer-export/export.h"

namespace ctrace {

void export_dot(const Export& what, const std::filesystem::path& path);

// The same, laid out by Graphviz's `dot`. Throws if that is not installed.
void export_svg(const Export& what, const std::filesystem::path& path);

}  // namespace ctrace
