// The page with its styles and scripts, which the build puts together.
#pragma once

#include <string_view>

namespace ctrace {

// "<!-- data -->" marks the place of the data. Empty if the build lacks dagre or D3.
std::string_view page_template();

}  // namespace ctrace
