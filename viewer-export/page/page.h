// The page with its styles and scripts, which the build puts together.
#pragma once

#include <string_view>

namespace ctrace {

// "@data@" marks the place of the data. Empty if the build found no layout library.
std::string_view page_template();

}  // namespace ctrace
