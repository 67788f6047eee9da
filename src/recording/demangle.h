// C++ symbols as people write them.
#pragma once

#include <string>

namespace ctrace {

// Returns anything but a mangled C++ name as it is.
std::string demangle(const std::string& symbol);

}  // namespace ctrace
