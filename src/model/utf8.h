// Cuts UTF-8 text between its characters.
#pragma once

#include <string>

namespace ctrace {

inline bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

// At most `longest` bytes, ending in "..." if some were cut.
inline std::string shortened(std::string text, size_t longest) {
  if (text.size() <= longest) return text;
  size_t kept = longest - 3;
  while (kept > 0 && is_continuation(text[kept])) --kept;
  return text.replace(kept, std::string::npos, "...");
}

}  // namespace ctrace
